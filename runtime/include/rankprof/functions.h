/* What the macros of TAU.h are made of. Include that, not this. */
#ifndef RANKPROF_FUNCTIONS_H
#define RANKPROF_FUNCTIONS_H

/* Programs rely on TAU's header to bring these along. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#ifdef __has_attribute
#if __has_attribute(__noplt__)
#define RANKPROF_FUNCTION __attribute__((__noplt__, __nothrow__, __visibility__("default")))
#elif __has_attribute(__nothrow__)
#define RANKPROF_FUNCTION __attribute__((__nothrow__, __visibility__("default")))
#endif
#endif
#ifndef RANKPROF_FUNCTION
#define RANKPROF_FUNCTION
#endif

/* Another thread may be filling in a static handle. */
#ifdef __ATOMIC_ACQUIRE
#define RANKPROF_IS_SET(handle) __builtin_expect(!!__atomic_load_n(&(handle), __ATOMIC_ACQUIRE), 1)
#else
#define RANKPROF_IS_SET(handle) (handle)
#endif

#ifdef __cplusplus
extern "C" {
#endif

RANKPROF_FUNCTION void Tau_profile_c_timer(void **timer, const char *name, const char *type,
                                           TauGroup_t group, const char *group_name);
RANKPROF_FUNCTION void *Tau_get_profiler(const char *name, const char *type, TauGroup_t group,
                                         const char *group_name);
RANKPROF_FUNCTION void *rankprof_numbered_timer(unsigned *counter, const char *name,
                                                const char *gap, const char *type,
                                                TauGroup_t group, const char *group_name);
RANKPROF_FUNCTION void rankprof_start(void *timer);
RANKPROF_FUNCTION void rankprof_stop(void *timer);
RANKPROF_FUNCTION void rankprof_end_scope(void *timer);
RANKPROF_FUNCTION void Tau_start_timer(void *timer, int is_phase, int thread);
RANKPROF_FUNCTION void Tau_stop_timer(void *timer, int thread);
RANKPROF_FUNCTION void Tau_start(const char *name);
RANKPROF_FUNCTION void Tau_stop(const char *name);
RANKPROF_FUNCTION void Tau_stop_current_timer(void);
RANKPROF_FUNCTION void Tau_dynamic_start(const char *name, int is_phase);
RANKPROF_FUNCTION void Tau_dynamic_stop(const char *name, int is_phase);
RANKPROF_FUNCTION void Tau_profile_param1l(long value, const char *name);
RANKPROF_FUNCTION void Tau_profile_set_name(void *timer, const char *name);
RANKPROF_FUNCTION void Tau_profile_set_group_name(void *timer, const char *name);
RANKPROF_FUNCTION void rankprof_c_add_bytes(size_t bytes);
RANKPROF_FUNCTION void rankprof_map(TauGroup_t key, void *timer);
RANKPROF_FUNCTION void *rankprof_mapped(TauGroup_t key);

RANKPROF_FUNCTION void *Tau_get_userevent(const char *name);
RANKPROF_FUNCTION void Tau_get_context_userevent(void **event, const char *name);
RANKPROF_FUNCTION void Tau_userevent(void *event, double value);
RANKPROF_FUNCTION void Tau_context_userevent(void *event, double value);
RANKPROF_FUNCTION void Tau_trigger_userevent(const char *name, double value);
RANKPROF_FUNCTION void Tau_trigger_context_event(const char *name, double value);
RANKPROF_FUNCTION void Tau_set_event_name(void *event, const char *name);
RANKPROF_FUNCTION void Tau_enable_context_event(void *event);
RANKPROF_FUNCTION void Tau_disable_context_event(void *event);
RANKPROF_FUNCTION void Tau_metadata(const char *name, const char *value);
RANKPROF_FUNCTION void rankprof_iteration_metadata(const char *name, int iteration,
                                                   const char *value);

RANKPROF_FUNCTION void Tau_init(int argc, char **argv);
RANKPROF_FUNCTION void Tau_register_thread(void);
RANKPROF_FUNCTION void Tau_set_node(int node);
RANKPROF_FUNCTION int Tau_get_node(void);
RANKPROF_FUNCTION int Tau_get_thread(void);
RANKPROF_FUNCTION void Tau_enable_instrumentation(void);
RANKPROF_FUNCTION void Tau_disable_instrumentation(void);
RANKPROF_FUNCTION void Tau_enable_group(TauGroup_t group);
RANKPROF_FUNCTION void Tau_disable_group(TauGroup_t group);
RANKPROF_FUNCTION TauGroup_t Tau_enable_group_name(const char *name);
RANKPROF_FUNCTION TauGroup_t Tau_disable_group_name(const char *name);
RANKPROF_FUNCTION TauGroup_t Tau_get_profile_group(const char *name);
RANKPROF_FUNCTION void Tau_purge(void);
RANKPROF_FUNCTION void rankprof_c_begin_warm_up(void);
RANKPROF_FUNCTION void rankprof_c_end_warm_up(void);
RANKPROF_FUNCTION int Tau_dump(void);
RANKPROF_FUNCTION int Tau_dump_prefix(const char *prefix);
RANKPROF_FUNCTION int Tau_dump_incr(void);
RANKPROF_FUNCTION void Tau_profile_snapshot(const char *name);
RANKPROF_FUNCTION void Tau_profile_snapshot_1l(const char *name, int number);
RANKPROF_FUNCTION void Tau_exit(const char *message);
RANKPROF_FUNCTION void rankprof_no_effect(const char *macro);

RANKPROF_FUNCTION void rankprof_get_calls(void *timer, long *calls);
RANKPROF_FUNCTION void rankprof_get_child_calls(void *timer, long *calls);
RANKPROF_FUNCTION void rankprof_get_inclusive_values(void *timer, double *microseconds);
RANKPROF_FUNCTION void rankprof_get_exclusive_values(void *timer, double *microseconds);
RANKPROF_FUNCTION const char *Tau_profile_get_name(void *timer);
RANKPROF_FUNCTION const char *Tau_profile_get_group_name(void *timer);
RANKPROF_FUNCTION TauGroup_t Tau_profile_get_group(void *timer);
RANKPROF_FUNCTION void Tau_get_counter_names(const char ***names, int *count);
RANKPROF_FUNCTION void Tau_the_function_list(const char ***names, int *count);
RANKPROF_FUNCTION void Tau_get_function_values(const char **names, int count, double ***exclusive,
                                               double ***inclusive, int **calls, int **child_calls,
                                               const char ***metrics, int *metric_count);
RANKPROF_FUNCTION void Tau_get_event_names(const char ***names, int *count);
RANKPROF_FUNCTION void Tau_get_event_vals(const char **names, int count, int **samples,
                                          double **max, double **min, double **mean,
                                          double **sum_of_squares);

#ifdef __cplusplus
}
#include "scope.h"
#else
#define RANKPROF_TEXT(text) (text)
#endif

#endif
