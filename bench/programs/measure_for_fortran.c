/* measure.h, as functions that Fortran can call. */
#define _GNU_SOURCE
#include "measure.h"

void start_tools(void) { wake_caliper(); }
double now(void) { return nanoseconds(); }
double floor_now(void) { return measure_floor(); }

void print_result(double *added, double *floors, int count) {
    printf("result %f %f\n", median(added, count), median(floors, count));
}
