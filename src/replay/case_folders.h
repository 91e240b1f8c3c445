#pragma once

#include "linsparse/files/case_folders.h"
