#pragma once

#include "linsparse/files/weights.h"
