/* Four Data Center GPU Max 1550 cards of two tiles each, unless FAKE_XPU says `integrated`. */
#define FAKE_VARIABLE "FAKE_XPU"
#include "fake.h"
#include <level_zero/zes_api.h>

/* A card's handle is its index plus 100, and a tile's is its index plus 1. */
static int is_card(ze_device_handle_t device) { return (size_t)device >= 100; }
static unsigned number(ze_device_handle_t device) { return (size_t)device - (is_card(device) ? 100 : 1); }

static ze_result_t list(uint32_t *count, void *handles, unsigned real, size_t first) {
  for (unsigned at = 0; handles && at < *count && at < real; at++) ((size_t *)handles)[at] = first + at;
  *count = real;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeInit(ze_init_flags_t flags) {
  /* The real driver throws an exception. */
  if (getenv("ZE_AFFINITY_MASK") && *getenv("ZE_AFFINITY_MASK") > '9') abort();
  if (is("not-loaded")) return ZE_RESULT_ERROR_UNINITIALIZED;
  return starts() && flags == ZE_INIT_FLAG_GPU_ONLY ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) { return list(count, drivers, 1, 1); }

ze_result_t zeDriverGetProperties(ze_driver_handle_t driver, ze_driver_properties_t *properties) {
  if (properties->stype != ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES) abort();
  properties->driverVersion = 0x01030000 + 29735;
  return ZE_RESULT_SUCCESS;
}

#ifndef LACKING
ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices) {
  /* The real driver applies the mask itself. */
  if (getenv("ZE_AFFINITY_MASK") || is("integrated")) return list(count, devices, 1, 1);
  return !is("composite") ? list(count, devices, count_of(8), 1) : list(count, devices, 4, 100);
}
#endif

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *tiles) {
  return list(count, tiles, is_card(device) ? 2 : 0, 1 + 2 * number(device));
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t tile, ze_device_properties_t *properties) {
  if (properties->stype != ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES) abort();
  ze_eu_count_ext_t *eus = properties->pNext;
  if (eus->stype != ZE_STRUCTURE_TYPE_EU_COUNT_EXT || eus->pNext) abort();
  if (!is("older")) eus->numTotalEUs = is("fused") ? 448 : 512;
  if (is_lost(number(tile))) return ZE_RESULT_ERROR_DEVICE_LOST;
  if (is_nameless(number(tile))) return ZE_RESULT_ERROR_UNKNOWN;
  *properties = (ze_device_properties_t){
      .type = ZE_DEVICE_TYPE_GPU, .vendorId = 0x8086, .deviceId = is("integrated") ? 0x7d55 : 0x0bd5,
      .flags = is("integrated") ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE,
      .numEUsPerSubslice = 8, .numSubslicesPerSlice = 16, .numSlices = 4, .uuid = {{[15] = number(tile)}}};
  put_name(properties->name, sizeof properties->name,
           is("integrated") ? "Intel(R) Arc(TM) Graphics" : "Intel(R) Data Center GPU Max 1550");
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t tile, uint32_t *count, ze_device_memory_properties_t *modules) {
  *count = 2;
  for (unsigned at = 0; at < 2; at++) {
    if (modules[at].stype != ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES) abort();
    modules[at].totalSize = 32768ull << 20;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t device, ze_pci_ext_properties_t *pci) {
  if (pci->stype != ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES) abort();
  if (is("no-address")) return ZE_RESULT_ERROR_UNKNOWN;
  pci->address = (ze_pci_address_ext_t){.bus = 0x18 + (is_card(device) ? number(device) : number(device) / 2)};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetStatus(ze_device_handle_t tile) {
  if (number(tile) == 3 && is("hung")) return ZE_RESULT_ERROR_DEVICE_LOST;
  return number(tile) == 3 && is("asks-reset") ? ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET : ZE_RESULT_SUCCESS;
}

#ifndef OLDER
/* The header that Debian has is older than these three. Sysman lists the cards backwards here. */
ze_result_t zesInit(uint32_t flags) { return ZE_RESULT_SUCCESS; }
ze_result_t zesDriverGet(uint32_t *count, zes_driver_handle_t *drivers) { return list(count, drivers, 1, 1); }
ze_result_t zesDeviceGet(zes_driver_handle_t driver, uint32_t *count, zes_device_handle_t *cards) {
  return list(count, cards, 4, 100);
}

ze_result_t zesDevicePciGetProperties(zes_device_handle_t card, zes_pci_properties_t *pci) {
  if (pci->stype != ZES_STRUCTURE_TYPE_PCI_PROPERTIES) abort();
  *pci = (zes_pci_properties_t){.address.bus = 0x1b - number(card)};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceGetState(zes_device_handle_t card, zes_device_state_t *state) {
  if (state->stype != ZES_STRUCTURE_TYPE_DEVICE_STATE) abort();
  state->reset = is("wedged") && number(card) == 0 ? ZES_RESET_REASON_FLAG_WEDGED : 0;
  return is("refusing") ? ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS : ZE_RESULT_SUCCESS;
}
#endif
