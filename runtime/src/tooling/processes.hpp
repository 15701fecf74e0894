#pragma once

// For tools/ and python/. Jobs whose code runs in child processes.

#include "backends/process/backend.hpp"
#include "backends/process/channel.hpp"
#include "backends/process/commands.hpp"
#include "backends/process/driver_gpus.hpp"
#include "backends/process/function_runner.hpp"
#include "driver/session.hpp"
#include "io/folder_walk.hpp"
#include "job/process_jobs.hpp"
