/* Calls a linked library, then loads and unloads two others, which get the same address. */
#include <dlfcn.h>

#include "common.h"

void other_file(void);

int main(void) {
    other_file();
    for (int round = 0; round < 5; round++) {
        void *plugin = dlopen(round % 2 ? "./second.so" : "./first.so", RTLD_LAZY);
        ((void (*)(void))dlsym(plugin, "run"))();
        dlclose(plugin);
    }
    return unlink("first.so") || chdir("..") || chdir("work");
}
