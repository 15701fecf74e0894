#include <cstddef>
#include <cstdio>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming): the driver's own names
extern "C" {

int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) {
  *count = 2;
  return 0;
}
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}
int cuDeviceGetName(char* name, int bytes, int) {
  std::snprintf(name, static_cast<std::size_t>(bytes), "Pretend GPU");
  return 0;
}
int cuDeviceGetUuid(char* uuid, int device) {
  std::memset(uuid, 0xaa + 0x11 * device, 16);
  return 0;
}
int cuDeviceGetUuid_v2(char* uuid, int device) { return cuDeviceGetUuid(uuid, device); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  *bytes = std::size_t{10} << (30 + device);
  return 0;
}
int cuDeviceGetAttribute(int* value, int, int device) {
  *value = device;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
