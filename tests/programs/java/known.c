/* The native half of Known.java. */
#include <jni.h>
#include <time.h>

JNIEXPORT void JNICALL Java_Known_nativeWork(JNIEnv *env, jclass class);

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void work_in_c(void)
{
    for (long end = microseconds() + 1000; microseconds() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
}

void Java_Known_nativeWork(JNIEnv *env, jclass class)
{
    work_in_c();
    jmethodID method = (*env)->GetStaticMethodID(env, class, "calledBack", "()V");
    (*env)->CallStaticVoidMethod(env, class, method);
    (*env)->ExceptionClear(env);
}
