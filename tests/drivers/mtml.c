/* Eight MTT S5000s, linked in pairs. MTML's header cannot be installed, so a test calls this fake
 * through the vendor's Python binding too. */
#define FAKE_VARIABLE "FAKE_MUSA"
#include "fake.h"

/* A GPU's handle is its index plus 1. */
typedef size_t handle;
struct pci { char address[32]; unsigned segment, bus, device, id, others[4], max_width, width, rest[8]; };
struct links { unsigned version, bandwidth, count, rest[4]; };

int mtmlLibraryInit(handle *library) {
  *library = 100;
  return is("not-loaded") ? 1 : starts() ? 0 : 9;
}

int mtmlLibraryShutDown(handle library) { return 0; }
int mtmlLibraryInitSystem(handle library, handle *system) { return *system = 200, 0; }

int mtmlSystemGetDriverVersion(handle system, char *version, unsigned length) {
  snprintf(version, length, "3.3.1-server");
  return system == 200 ? 0 : 3;
}

#ifndef LACKING
int mtmlLibraryCountDevice(handle library, unsigned *count) { return *count = count_of(8), library == 100 ? 0 : 3; }
#endif

int mtmlLibraryInitDeviceByIndex(handle library, unsigned index, handle *gpu) {
  *gpu = index + 1;
  return is_lost(index) ? 2 : 0;
}

int mtmlDeviceGetName(handle gpu, char *name, unsigned length) {
  put_name(name, length, "MTT S5000");
  return is_nameless(gpu - 1) ? 999 : 0;
}

int mtmlDeviceGetUUID(handle gpu, char *uuid, unsigned length) {
  snprintf(uuid, length, "%08zx-0000-0000-0000-000000000000", gpu - 1);
  return 0;
}

int mtmlDeviceGetPciInfo(handle gpu, struct pci *pci) {
  *pci = (struct pci){.bus = 0x29 + gpu, .id = 0x04001ed5, .max_width = 16, .width = 8};
  return 0;
}

int mtmlDeviceInitMemory(handle gpu, handle *memory) { return *memory = 300 + gpu, 0; }
int mtmlMemoryGetTotal(handle memory, unsigned long long *bytes) { return *bytes = 81837ull << 20, 0; }
int mtmlMemoryGetUsed(handle memory, unsigned long long *bytes) { return *bytes = 837ull << 20, 0; }

int mtmlMemoryGetEccErrorCounter(handle memory, unsigned kind, unsigned counter, unsigned place,
                                 unsigned long long *count) {
  if (kind != 1 || counter != 0 || place != 1) abort();
  *count = is("ecc-errors") && memory == 302 ? 2 : 0;
  return is("refusing") ? 4 : 0;
}

int mtmlMemoryGetRetiredPagesPendingStatus(handle memory, unsigned *is_pending) {
  *is_pending = is("pending") && memory == 302;
  return is("refusing") ? 999 : 0;
}

int mtmlDeviceGetMtLinkSpec(handle gpu, struct links *links) { return *links = (struct links){.count = 14}, 0; }
int mtmlDeviceGetMtLinkState(handle gpu, unsigned link, unsigned *state) { return *state = link >= 12, 0; }

int mtmlDeviceGetMtLinkRemoteDevice(handle gpu, unsigned link, handle *peer) {
  *peer = ((gpu - 1) ^ 1) + 1;
  return link >= 12 ? 0 : 7;
}
