// Under LD_AUDIT, makes a process find no OpenCL loader, as on a machine that has none.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

unsigned la_version(unsigned version) {
    return version;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
    (void)cookie;
    return flag != LA_SER_ORIG && strstr(name, "libOpenCL.so") ? "/nonexistent" : (char*)name;
}
