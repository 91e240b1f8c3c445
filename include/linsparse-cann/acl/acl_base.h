/* CANN keeps a part of AscendCL here. Our acl.h has all of it. */
#include "acl/acl.h"
