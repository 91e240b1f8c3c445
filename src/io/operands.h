#pragma once

#include "linsparse/files/operands.h"
