/* bcryptprimitives.dll, which Rust's standard library needs and Wine 8 lacks. */

#include <windows.h>

/* advapi32's source of random bytes, which is documented as RtlGenRandom. */
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
  return SystemFunction036(buffer, (ULONG)length);
}
