/* Usage: host PLUGIN. Loads it, runs it and unloads it, and lives on while OpenMP's threads wait for more work. */

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  for (int round = 0; argc == 2 && round < 2; ++round) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    int (*run_engine)(void) = NULL;
    if (plugin == NULL) return fputs(dlerror(), stderr), 1;
    *(void**)&run_engine = dlsym(plugin, "run_engine");
    if (run_engine() != 0 || dlclose(plugin) != 0) return 1;
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != NULL) return fputs("the plugin was not unloaded\n", stderr), 1;
    usleep(100000);
  }
  return argc == 2 ? 0 : 1;
}
