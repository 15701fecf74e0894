#pragma once

/// YOKE_HD marks a function that runs on CPUs and, when nvcc builds it, on GPUs too: a job's `map`,
/// a reducer's functions, and all that they call.
///
/// The other two are for yoke's own templates. YOKE_CALLS_HOST_CODE goes before a YOKE_HD one that
/// may call host functions where only CPUs reach it. YOKE_DEVICE marks one through which kernels
/// call a user's code: nvcc refuses a host function there under any flags, even in a system header.
#if defined(__CUDACC__)
#define YOKE_HD __host__ __device__
#define YOKE_DEVICE __device__
#define YOKE_CALLS_HOST_CODE _Pragma("nv_exec_check_disable")
#else
#define YOKE_HD
#define YOKE_DEVICE
#define YOKE_CALLS_HOST_CODE
#endif

/// For loops of yoke's own that nvcc would unroll further, at too high a price in registers.
#if defined(__CUDA_ARCH__)
#define YOKE_DO_NOT_UNROLL _Pragma("unroll 1")
#define YOKE_UNROLL_TWICE _Pragma("unroll 2")
#else
#define YOKE_DO_NOT_UNROLL
#define YOKE_UNROLL_TWICE
#endif

/// 1 where jobs get GPU kernels: under nvcc, and against the tests' stand-in for CUDA. A job
/// puts its own kernels inside `#if YOKE_BUILDS_KERNELS`, so that the file also builds without
/// CUDA.
#if defined(__CUDACC__) || defined(YOKE_CUDA_ON_HOST)
#define YOKE_BUILDS_KERNELS 1
#else
#define YOKE_BUILDS_KERNELS 0
#endif
