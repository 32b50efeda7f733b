/* Runs the main function of a library that it loads privately, as Python loads MPI. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return puts(dlerror()), 1;
    return ((int (*)(int, char **))dlsym(plugin, "main"))(argc - 1, argv + 1);
}
