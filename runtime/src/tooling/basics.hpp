#pragma once

// For tools/. Text, sizes, files and errors.

#include "base/archive.hpp"
#include "base/clock.hpp"
#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/failure.hpp"
#include "base/quantity.hpp"
#include "base/shell_words.hpp"
#include "base/short_list.hpp"
#include "base/unnamed_file.hpp"
#include "base/utf8.hpp"
#include "base/watchdog.hpp"
#include "io/child.hpp"
#include "io/local_file.hpp"
#include "io/output_file.hpp"
#include "io/path_guard.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"
