#pragma once

#include "linsparse/files/dump.h"
