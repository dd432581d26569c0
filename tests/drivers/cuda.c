/* The `unlike` machine of nvml.c in CUDA's own order: the H100 first, though it is second on the bus. */
#define FAKE_VARIABLE "FAKE_CUDA"
#include "fake.h"
#include <cuda.h>

CUresult cuInit(unsigned flags) {
  if (is("no-cuinit")) abort();
  if (is("init-stub")) return CUDA_ERROR_STUB_LIBRARY;
  if (is("init-no-device")) return CUDA_ERROR_NO_DEVICE;
  if (is("init-not-ready")) return CUDA_ERROR_SYSTEM_NOT_READY;
  if (is("init-mismatch")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  if (is("init-unknown")) return CUDA_ERROR_UNKNOWN;
  return starts() ? CUDA_SUCCESS : CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
}

#ifndef LACKING
CUresult cuDeviceGetCount(int *count) {
  *count = getenv("CUDA_VISIBLE_DEVICES") ? 0 : (int)count_of(2);
  return CUDA_SUCCESS;
}
#endif

CUresult cuDriverGetVersion(int *version) {
  *version = 12080;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return is("first-gone") && ordinal == 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  put_name(name, length, device ? "NVIDIA L4" : "NVIDIA H100 80GB HBM3");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  *uuid = (CUuuid){.bytes = {[3] = !device}};
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  *bytes = (size_t)(device ? 22518 : 81090) << 20;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int length, CUdevice device) {
  snprintf(id, length, "0000:%02X:00.0", 0x1b - device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = device ? 58 : 132; break;
  case CU_DEVICE_ATTRIBUTE_INTEGRATED: *value = 0; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = device ? 8 : 9; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = device ? 9 : 0; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = is("prohibited") ? CU_COMPUTEMODE_PROHIBITED : CU_COMPUTEMODE_DEFAULT; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}
