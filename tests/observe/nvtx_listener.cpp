// Attaches to NVTX as a profiler does, and prints each range's start and end on stderr.

#include <cstdio>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace {

nvtxDomainHandle_t on_domain(const char* name) {
  std::fprintf(stderr, "nvtx domain %s\n", name);
  static char domain = 0;
  return reinterpret_cast<nvtxDomainHandle_t>(&domain);
}

int on_push(nvtxDomainHandle_t, const nvtxEventAttributes_t* range) {
  return std::fprintf(stderr, "nvtx push %s\n", range->message.ascii);
}

int on_pop(nvtxDomainHandle_t) { return std::fputs("nvtx pop\n", stderr); }

nvtxRangeId_t on_start(nvtxDomainHandle_t, const nvtxEventAttributes_t* range) {
  std::fprintf(stderr, "nvtx start %s\n", range->message.ascii);
  return 1;
}

void on_end(nvtxDomainHandle_t, nvtxRangeId_t) { std::fputs("nvtx end\n", stderr); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* calls = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  calls->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  const auto set = [&](NvtxCallbackIdCore2 id, auto* function) {
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  set(NVTX_CBID_CORE2_DomainCreateA, on_domain);
  set(NVTX_CBID_CORE2_DomainRangePushEx, on_push);
  set(NVTX_CBID_CORE2_DomainRangePop, on_pop);
  set(NVTX_CBID_CORE2_DomainRangeStartEx, on_start);
  set(NVTX_CBID_CORE2_DomainRangeEnd, on_end);
  return 1;
}
