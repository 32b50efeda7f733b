/* rankprof's version of TAU's interface for timers by hand. It needs -DPROFILING_ON and -lrankprof,
 * which the compiler wrappers add. Without PROFILING_ON it compiles to nothing.
 *
 * A macro ends in its own semicolon where TAU's does, since programs leave theirs out. */
#ifndef RANKPROF_TAU_H
#define RANKPROF_TAU_H

#include "rankprof/groups.h"

#define RANKPROF_NOTHING ((void)0)

#if defined(PROFILING_ON) || defined(TRACING_ON)
#ifndef TAU_ENABLED
#define TAU_ENABLED
#endif
#include "rankprof/functions.h"
#define RANKPROF_ON(code) code
#define RANKPROF_OR(expression, otherwise) expression
#else
#define RANKPROF_ON(code)
#define RANKPROF_OR(expression, otherwise) otherwise
#endif
#define RANKPROF_DO(call) RANKPROF_OR(call, RANKPROF_NOTHING)

/* A group is recorded as it is spelled, so each macro must quote it before passing it on. */
#define RANKPROF_TIMER(name, type, group, spelled) \
    Tau_get_profiler(RANKPROF_TEXT(name), RANKPROF_TEXT(type), group, spelled)
#define RANKPROF_CREATE(timer, name, type, group, spelled) \
    (RANKPROF_IS_SET(timer)                                \
         ? RANKPROF_NOTHING                                \
         : Tau_profile_c_timer(&(timer), RANKPROF_TEXT(name), RANKPROF_TEXT(type), group, spelled))
#define RANKPROF_STATIC(timer, name, type, group, spelled) \
    RANKPROF_ON(static void *timer; RANKPROF_CREATE(timer, name, type, group, spelled);)
#define RANKPROF_DYNAMIC(timer, name, type, group, spelled) \
    RANKPROF_ON(void *timer; timer = RANKPROF_TIMER(name, type, group, spelled);)
#define RANKPROF_NUMBERED(timer, name, gap, type, group, spelled)                        \
    RANKPROF_ON(void *timer; {                                                           \
        static unsigned rankprof_counter;                                                \
        timer = rankprof_numbered_timer(&rankprof_counter, RANKPROF_TEXT(name), gap,     \
                                        RANKPROF_TEXT(type), group, spelled);            \
    })
#define RANKPROF_GLOBAL(function, name, type, group, spelled)       \
    RANKPROF_ON(void *function(void); RANKPROF_UNHOOKED void *function(void) { \
        RANKPROF_STATIC(rankprof_timer, name, type, group, spelled) \
        return rankprof_timer;                                      \
    })
#ifdef __GNUC__
#define RANKPROF_UNHOOKED __attribute__((__no_instrument_function__))
#else
#define RANKPROF_UNHOOKED
#endif

/* Timers by name. A phase is a timer like any other, since call paths tell phases apart. */
#ifdef TAU_DISABLE_API
#define TAU_START(name) RANKPROF_NOTHING
#define TAU_STOP(name) RANKPROF_NOTHING
#else
#define TAU_START(name) RANKPROF_DO(Tau_start(RANKPROF_TEXT(name)))
#define TAU_STOP(name) RANKPROF_DO(Tau_stop(RANKPROF_TEXT(name)))
#endif
#define TAU_STATIC_TIMER_START(name) TAU_START(name)
#define TAU_STATIC_TIMER_STOP(name) TAU_STOP(name)
#define TAU_STATIC_PHASE_START(name) TAU_START(name)
#define TAU_STATIC_PHASE_STOP(name) TAU_STOP(name)
#define TAU_DYNAMIC_TIMER_START(name) RANKPROF_DO(Tau_dynamic_start(RANKPROF_TEXT(name), 0));
#define TAU_DYNAMIC_TIMER_STOP(name) RANKPROF_DO(Tau_dynamic_stop(RANKPROF_TEXT(name), 0));
#define TAU_DYNAMIC_PHASE_START(name) TAU_DYNAMIC_TIMER_START(name)
#define TAU_DYNAMIC_PHASE_STOP(name) TAU_DYNAMIC_TIMER_STOP(name)
#define TAU_PROFILE_PARAM1L(value, name) RANKPROF_DO(Tau_profile_param1l(value, RANKPROF_TEXT(name)))

/* Timers by handle. */
#define TAU_PROFILE_TIMER(timer, name, type, group) RANKPROF_STATIC(timer, name, type, group, #group)
#define TAU_PROFILE_TIMER_DYNAMIC(timer, name, type, group) \
    RANKPROF_DYNAMIC(timer, name, type, group, #group)
#define TAU_PROFILE_CREATE_DYNAMIC_AUTO(timer, name, type, group) \
    RANKPROF_NUMBERED(timer, name, "", type, group, #group)
#define TAU_PROFILE_DECLARE_TIMER(timer) RANKPROF_ON(static void *timer;)
#define TAU_PROFILE_CREATE_TIMER(timer, name, type, group) \
    RANKPROF_DO(RANKPROF_CREATE(timer, name, type, group, #group));
#define TAU_PROFILE_START(timer) RANKPROF_DO(rankprof_start(timer));
#define TAU_PROFILE_STOP(timer) RANKPROF_DO(rankprof_stop(timer));
#define TAU_PROFILER_CREATE(timer, name, type, group) \
    RANKPROF_DO(timer = RANKPROF_TIMER(name, type, group, #group));
#define TAU_PROFILER_START(timer) TAU_PROFILE_START(timer)
#define TAU_PROFILER_STOP(timer) TAU_PROFILE_STOP(timer)
#define TAU_PROFILE_TIMER_SET_NAME(timer, name) \
    RANKPROF_DO(Tau_profile_set_name(timer, RANKPROF_TEXT(name)));
#define TAU_PROFILE_TIMER_SET_GROUP_NAME(timer, name) \
    RANKPROF_DO(Tau_profile_set_group_name(timer, RANKPROF_TEXT(name)));
#define TAU_PROFILE_STMT(statement) RANKPROF_ON(statement;)

/* A phase's handle has a name of its own, so that a variable or timer may share the given one. */
#define TAU_PHASE_CREATE_STATIC(phase, name, type, group) \
    RANKPROF_STATIC(rankprof_phase_##phase, name, type, group, #group)
#define TAU_PHASE_CREATE_DYNAMIC(phase, name, type, group) \
    RANKPROF_DYNAMIC(rankprof_phase_##phase, name, type, group, #group)
#define TAU_PHASE_CREATE_DYNAMIC_AUTO(phase, name, type, group) \
    RANKPROF_NUMBERED(rankprof_phase_##phase, name, "", type, group, #group)
#define TAU_PHASE_START(phase) RANKPROF_DO(rankprof_start(rankprof_phase_##phase))
#define TAU_PHASE_STOP(phase) RANKPROF_DO(rankprof_stop(rankprof_phase_##phase))

/* Timers that are defined at file scope, for any file to use. */
#define TAU_GLOBAL_TIMER(timer, name, type, group) \
    RANKPROF_GLOBAL(rankprof_global_timer_##timer, name, type, group, #group)
#define TAU_GLOBAL_TIMER_EXTERNAL(timer) RANKPROF_ON(extern void *rankprof_global_timer_##timer(void);)
#define TAU_GLOBAL_TIMER_START(timer) TAU_PROFILE_START(rankprof_global_timer_##timer())
#define TAU_GLOBAL_TIMER_STOP() RANKPROF_DO(Tau_stop_current_timer());
#define TAU_GLOBAL_PHASE(phase, name, type, group) \
    RANKPROF_GLOBAL(rankprof_global_phase_##phase, name, type, group, #group)
#define TAU_GLOBAL_PHASE_EXTERNAL(phase) extern void *rankprof_global_phase_##phase(void)
#define TAU_GLOBAL_PHASE_START(phase) TAU_PROFILE_START(rankprof_global_phase_##phase())
#define TAU_GLOBAL_PHASE_STOP(phase) TAU_PROFILE_STOP(rankprof_global_phase_##phase())

/* Timers of the enclosing scope. As in TAU, C has none. */
#ifdef __cplusplus
#define RANKPROF_CXX(code) RANKPROF_ON(code)
#else
#define RANKPROF_CXX(code)
#endif
#define RANKPROF_SCOPE(creation) \
    RANKPROF_CXX(creation rankprof_scope rankprof_guard(rankprof_scope_timer);)
#define TAU_PROFILE(name, type, group) \
    RANKPROF_SCOPE(RANKPROF_STATIC(rankprof_scope_timer, name, type, group, #group))
#define TAU_PHASE(name, type, group) \
    RANKPROF_SCOPE(RANKPROF_STATIC(rankprof_scope_timer, name, type, group, #group))
#define TAU_DYNAMIC_PROFILE(name, type, group) \
    RANKPROF_SCOPE(RANKPROF_NUMBERED(rankprof_scope_timer, name, " ", type, group, #group))
#define TAU_DYNAMIC_PHASE(name, type, group) \
    RANKPROF_SCOPE(RANKPROF_NUMBERED(rankprof_scope_timer, name, " ", type, group, #group))
#define TAU_PROFILE_SET_GROUP_NAME(name) \
    RANKPROF_CXX(TAU_PROFILE_TIMER_SET_GROUP_NAME(rankprof_scope_timer, name))
#define TAU_TYPE_STRING(variable, text) RANKPROF_CXX(static std::string variable(text);)
#if defined(NO_RTTI) || (defined(__GNUC__) && !defined(__GXX_RTTI))
#define TAU_CT(object) RANKPROF_CXX(std::string(" "))
#else
#define TAU_CT(object) RANKPROF_CXX(rankprof_type_name(typeid(object).name()))
#endif
#if defined(__cplusplus) && !defined(CT)
#define CT(object) TAU_CT(object)
#endif

/* What TAU does not have. */
#define RANKPROF_ADD_BYTES(bytes) RANKPROF_DO(rankprof_c_add_bytes(bytes))
#define RANKPROF_BEGIN_WARM_UP() RANKPROF_DO(rankprof_c_begin_warm_up())
#define RANKPROF_END_WARM_UP() RANKPROF_DO(rankprof_c_end_warm_up())

/* Mappings, which let one layer of a program find another's timers by a number. */
#define TAU_MAPPING_CREATE1(name, type, key, group, group_name, thread) \
    RANKPROF_DO(rankprof_map(key, RANKPROF_TIMER(name, type, group, RANKPROF_TEXT(group_name))));
#define TAU_MAPPING_CREATE(name, type, key, group_name, thread) \
    TAU_MAPPING_CREATE1(name, type, key, TAU_DEFAULT, group_name, thread)
#define TAU_MAPPING_REGISTER(name, key) TAU_MAPPING_CREATE1(name, "", key, key, #key, 0)
#define TAU_MAPPING(statement, key)                                  \
    {                                                                \
        RANKPROF_STATIC(rankprof_mapping, #statement, "", key, #key) \
        RANKPROF_DO(rankprof_map(key, rankprof_mapping));            \
        TAU_PROFILE_START(rankprof_mapping)                          \
        statement;                                                   \
        TAU_PROFILE_STOP(rankprof_mapping)                           \
    }
#define TAU_MAPPING_TIMER_CREATE(timer, name, type, group, group_name) \
    RANKPROF_DO(timer = RANKPROF_TIMER(name, type, group, RANKPROF_TEXT(group_name)));
#define TAU_MAPPING_OBJECT(timer) RANKPROF_ON(void *timer;)
#define TAU_MAPPING_LINK(timer, key) RANKPROF_DO(timer = rankprof_mapped(key));
#ifdef __cplusplus
#define TAU_MAPPING_PROFILE(timer) RANKPROF_ON(rankprof_scope rankprof_guard_##timer(timer);)
#else
#define TAU_MAPPING_PROFILE(timer) RANKPROF_DO((void)(timer));
#endif
#define TAU_MAPPING_PROFILE_TIMER(timer, mapping, thread) RANKPROF_ON(void *timer = mapping;)
#define TAU_MAPPING_PROFILE_START(timer, thread) TAU_PROFILE_START(timer)
#define TAU_MAPPING_PROFILE_STOP(thread) TAU_GLOBAL_TIMER_STOP()
#define TAU_MAPPING_PROFILE_STOP_TIMER(timer, thread) TAU_PROFILE_STOP(timer)
#define TAU_MAPPING_PROFILE_SET_NAME(timer, name) TAU_PROFILE_TIMER_SET_NAME(timer, name)
#define TAU_MAPPING_PROFILE_SET_GROUP_NAME(timer, name) TAU_PROFILE_TIMER_SET_GROUP_NAME(timer, name)
#define TAU_MAPPING_PROFILE_SET_NODE(node, thread) TAU_PROFILE_SET_NODE(node)
#define TAU_MAPPING_PROFILE_EXIT(message, thread) TAU_PROFILE_EXIT(message)
#define TAU_MAPPING_DB_DUMP(thread) TAU_DB_DUMP()
#define TAU_MAPPING_DB_PURGE(thread) TAU_DB_PURGE()

/* User events. */
#define TAU_REGISTER_EVENT(event, name)            \
    RANKPROF_ON(static void *event;                \
                RANKPROF_IS_SET(event) ? RANKPROF_NOTHING \
                                       : Tau_get_context_userevent(&event, RANKPROF_TEXT(name));)
#define TAU_REGISTER_CONTEXT_EVENT(event, name) TAU_REGISTER_EVENT(event, name)
#define TAU_EVENT(event, value) RANKPROF_DO(Tau_userevent(event, value));
#define TAU_CONTEXT_EVENT(event, value) RANKPROF_DO(Tau_context_userevent(event, value));
#define TAU_TRIGGER_EVENT(name, value) RANKPROF_DO(Tau_trigger_userevent(RANKPROF_TEXT(name), value))
#define TAU_TRIGGER_CONTEXT_EVENT(name, value) \
    RANKPROF_DO(Tau_trigger_context_event(RANKPROF_TEXT(name), value))
#define TAU_EVENT_THREAD(event, value, thread) RANKPROF_DO(Tau_userevent(event, value))
#define TAU_CONTEXT_EVENT_THREAD(event, value, thread) TAU_CONTEXT_EVENT(event, value)
#define TAU_TRIGGER_CONTEXT_EVENT_THREAD(name, value, thread) TAU_TRIGGER_CONTEXT_EVENT(name, value)
#define TAU_EVENT_SET_NAME(event, name) RANKPROF_DO(Tau_set_event_name(event, RANKPROF_TEXT(name)));
#define TAU_ENABLE_CONTEXT_EVENT(event) RANKPROF_DO(Tau_enable_context_event(event));
#define TAU_DISABLE_CONTEXT_EVENT(event) RANKPROF_DO(Tau_disable_context_event(event));

/* Metadata. */
#define TAU_METADATA(name, value) RANKPROF_DO(Tau_metadata(RANKPROF_TEXT(name), RANKPROF_TEXT(value)));
#define TAU_CONTEXT_METADATA(name, value) TAU_METADATA(name, value)
#define TAU_PHASE_METADATA(name, value) TAU_METADATA(name, value)
#define TAU_METADATA_ITERATION(name, iteration, value) \
    RANKPROF_DO(rankprof_iteration_metadata(RANKPROF_TEXT(name), iteration, RANKPROF_TEXT(value)));

/* The process and its threads. */
#define RANKPROF_INIT(argc, argv) ((void)(argc), (void)(argv), RANKPROF_DO(Tau_register_thread()));
#define TAU_PROFILE_INIT(argc, argv) RANKPROF_INIT(argc, argv)
#define TAU_INIT(argc, argv) RANKPROF_INIT(argc, argv)
#define TAU_REGISTER_THREAD() RANKPROF_DO(Tau_register_thread());
#define TAU_PROFILE_SET_NODE(node) RANKPROF_DO(Tau_set_node(node));
#define TAU_PROFILE_GET_NODE() RANKPROF_OR(Tau_get_node(), (-1))
#define TAU_PROFILE_GET_CONTEXT() RANKPROF_OR(0, (-1))
#define TAU_PROFILE_GET_THREAD() RANKPROF_OR(Tau_get_thread(), (-1))
#define TAU_PROFILE_EXIT(message) RANKPROF_DO(Tau_exit(RANKPROF_TEXT(message)));

/* Switching, purging and dumping. */
#define TAU_ENABLE_INSTRUMENTATION() RANKPROF_DO(Tau_enable_instrumentation());
#define TAU_DISABLE_INSTRUMENTATION() RANKPROF_DO(Tau_disable_instrumentation());
#define TAU_ENABLE_GROUP(group) RANKPROF_DO(Tau_enable_group(group));
#define TAU_DISABLE_GROUP(group) RANKPROF_DO(Tau_disable_group(group));
#define TAU_ENABLE_ALL_GROUPS() RANKPROF_DO(Tau_enable_group(TAU_DEFAULT))
#define TAU_DISABLE_ALL_GROUPS() RANKPROF_DO(Tau_disable_group(TAU_DEFAULT))
#define TAU_ENABLE_GROUP_NAME(name) RANKPROF_DO(Tau_enable_group_name(RANKPROF_TEXT(name)))
#define TAU_DISABLE_GROUP_NAME(name) RANKPROF_DO(Tau_disable_group_name(RANKPROF_TEXT(name)))
#define TAU_GET_PROFILE_GROUP(name) RANKPROF_OR(Tau_get_profile_group(RANKPROF_TEXT(name)), TAU_DEFAULT)
#define TAU_DB_PURGE() RANKPROF_DO(Tau_purge());
#define TAU_DB_DUMP() RANKPROF_DO(Tau_dump());
#define TAU_DB_DUMP_PREFIX(prefix) RANKPROF_DO(Tau_dump_prefix(RANKPROF_TEXT(prefix)));
#define TAU_DB_DUMP_INCR() RANKPROF_DO(Tau_dump_incr());
#define TAU_DUMP_FUNC_VALS(names, count) TAU_DB_DUMP()
#define TAU_DUMP_FUNC_VALS_INCR(names, count) TAU_DB_DUMP_INCR()
#define TAU_PROFILE_SNAPSHOT(name) RANKPROF_DO(Tau_profile_snapshot(RANKPROF_TEXT(name)));
#define TAU_PROFILE_SNAPSHOT_1L(name, number) \
    RANKPROF_DO(Tau_profile_snapshot_1l(RANKPROF_TEXT(name), number));

/* What the calling thread has measured so far. Lists come from malloc, and their names live on. */
#define TAU_MAX_COUNTERS 25
#define RANKPROF_TIMES(values) ((double *)(values))
#define TAU_PROFILER_GET_CALLS(timer, calls) RANKPROF_DO(rankprof_get_calls(timer, calls))
#define TAU_PROFILER_GET_CHILD_CALLS(timer, calls) RANKPROF_DO(rankprof_get_child_calls(timer, calls));
#define TAU_PROFILER_GET_INCLUSIVE_VALUES(timer, values) \
    RANKPROF_DO(rankprof_get_inclusive_values(timer, RANKPROF_TIMES(values)));
#define TAU_PROFILER_GET_EXCLUSIVE_VALUES(timer, values) \
    RANKPROF_DO(rankprof_get_exclusive_values(timer, RANKPROF_TIMES(values)));
#define TAU_PROFILER_GET_COUNTER_INFO(names, count) \
    RANKPROF_DO(Tau_get_counter_names((const char ***)(names), count));
#define TAU_PROFILE_TIMER_GET_NAME(timer) RANKPROF_OR(Tau_profile_get_name(timer), "")
#define TAU_PROFILE_TIMER_GET_TYPE(timer) ""
#define TAU_PROFILE_TIMER_GET_GROUP(timer) RANKPROF_OR(Tau_profile_get_group(timer), TAU_DEFAULT)
#define TAU_PROFILE_TIMER_GET_GROUP_NAME(timer) RANKPROF_OR(Tau_profile_get_group_name(timer), "")
#define TAU_GET_COUNTER_NAMES(names, count) RANKPROF_DO(Tau_get_counter_names(&(names), &(count)));
#define TAU_GET_FUNC_NAMES(names, count) RANKPROF_DO(Tau_the_function_list(&(names), &(count)));
#define TAU_GET_FUNC_VALS(names, count, exclusive, inclusive, calls, children, metrics, metric_count) \
    RANKPROF_DO(Tau_get_function_values(names, count, &(exclusive), &(inclusive), &(calls),           \
                                        &(children), &(metrics), &(metric_count)));
#define TAU_GET_EVENT_NAMES(names, count) RANKPROF_DO(Tau_get_event_names(&(names), &(count)));
#define TAU_GET_EVENT_VALS(names, count, samples, max, min, mean, squares) \
    RANKPROF_DO(Tau_get_event_vals(names, count, &(samples), &(max), &(min), &(mean), &(squares)));

#include "rankprof/no_effect.h"

#endif
