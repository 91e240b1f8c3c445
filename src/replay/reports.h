#pragma once

#include "linsparse/files/results.h"
