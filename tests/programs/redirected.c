/* Tells which library each of its arguments, as a symbol, leads to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    Dl_info info;
    for (int at = 1; at < argc; at++)
        if (dladdr(dlsym(RTLD_DEFAULT, argv[at]), &info)) printf("in %s %s\n", argv[at], info.dli_fname);
    return 0;
}
