/* A JVMTI agent that samples allocations every MiB, and adds a byte to `events` for each. */
#include <fcntl.h>
#include <jvmti.h>
#include <unistd.h>

static int events;

static void note(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                 jlong size)
{
    (void)jvmti, (void)jni, (void)thread, (void)object, (void)class, (void)size;
    if (write(events, "", 1) != 1)
        _exit(1);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): jvmti.h declares it so */
JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    events = open("events", O_WRONLY | O_CREAT | O_APPEND, 0644);
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_11) ||
           (*jvmti)->AddCapabilities(
               jvmti, &(jvmtiCapabilities){.can_generate_sampled_object_alloc_events = 1}) ||
           (*jvmti)->SetEventCallbacks(jvmti, &(jvmtiEventCallbacks){.SampledObjectAlloc = note},
                                       sizeof(jvmtiEventCallbacks)) ||
           (*jvmti)->SetHeapSamplingInterval(jvmti, 1 << 20) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
                                              NULL);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
JNIEXPORT jint Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    return Agent_OnLoad(vm, options, reserved);
}
