#include "base/activity_rules.h"

const struct activity_rules activities_hotspot = {
    .files = GLOBS("libjvm.so", "libjli.so", "libjava.so", "libnio.so", "libnet.so", "libzip.so",
                   "libjimage.so", "libverify.so", "libmanagement*.so", "libjsvml.so",
                   "libinstrument.so", "java", "javac"),
    .collection =
        GLOBS("VM_GC*::doit*", "VM_GenCollect*::doit", "VM_G1*::doit", "VM_ParallelGC*::doit",
              "VM_Parallel*Collect*::doit", "VM_Serial*::doit", "VM_CollectFor*::doit",
              "G1CollectedHeap::do_*collection*", "G1ConcurrentRefine*::*",
              "GenCollectedHeap::do_*collection", "SerialHeap::do_*collection*"),
    .collection_threads =
        GLOBS("GC Thread*", "GC task thread*", "G1 *", "Gang worker*", "ZWorker*", "ZDriver*",
              "ZDirector", "XWorker*", "XDriver*", "Shenandoah*", "CMS *", "ParGC Thread*"),
    .compilation =
        GLOBS("CompileBroker::compiler_thread_loop", "CompileBroker::invoke_compiler_on_method"),
    .compilation_threads =
        GLOBS("C1 CompilerThre*", "C2 CompilerThre*", "JVMCI*Compiler*", "Sweeper thread"),
    .idle = GLOBS("JLI_Launch", "java.util.concurrent.ThreadPoolExecutor.getTask",
                  "java.util.concurrent.ForkJoinPool.awaitWork",
                  "java.lang.ref.Reference.waitForReferencePendingList",
                  "java.lang.ref.*ReferenceQueue.remove*", "*.SelectorImpl.select"),
    .locking = GLOBS("ObjectMonitor::[eE]nter*", "java.util.concurrent.locks.*Lock.lock*"),
};
