/* What every aclnn operator needs. */
#include "aclnn/acl_meta.h"
