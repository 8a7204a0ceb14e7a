/* The native half of Deep.java. */
#include <jni.h>

#include "burn.h"

JNIEXPORT void JNICALL Java_Deep_largeFrame(JNIEnv *env, jclass class, jint milliseconds);

KEPT static void work_below_a_buffer(volatile char *buffer, int milliseconds)
{
    buffer[0] = 0;
    burn(milliseconds);
}

void Java_Deep_largeFrame(JNIEnv *env, jclass class, jint milliseconds)
{
    (void)env, (void)class;
    char buffer[320 << 10];
    work_below_a_buffer(buffer, milliseconds);
}
