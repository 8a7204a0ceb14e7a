#include "unwinder.h"

#include <dlfcn.h>
#include <unwind.h>

#include "entry.h"
#include "library.h"
#include "shared_word.h"

typedef const void *find_function(void *pc, struct unwinder_bases *bases);

/* No code is here. An unwinder that finds a function at this address has asked us. */
static const char probe[2];

static find_function *next_finder;

/*
 * glibc loads libgcc only at the first backtrace() or cancellation, and privately; we need it
 * sooner. dlopen() is looked up because a static program, which has no use for it, cannot link it.
 */
static void *open_shared_libgcc(void)
{
    void *(*load)(const char *, int) = dlsym(RTLD_DEFAULT, "dlopen");
    return load ? load("libgcc_s.so.1", RTLD_NOW) : NULL;
}

static find_function *get_next_finder(void)
{
    find_function *finder = SHARED_LOAD(next_finder);
    if (finder)
        return finder;
    finder = dlsym(RTLD_NEXT, "_Unwind_Find_FDE");
    void *libgcc = finder ? NULL : open_shared_libgcc();
    if (libgcc)
        finder = dlsym(libgcc, "_Unwind_Find_FDE");
    if (!finder)
        finder = unwinder_search_objects;
    SHARED_STORE(next_finder, finder);
    return finder;
}

/* Weak, because a static libgcc has its own, which must win. */
__attribute__((weak, visibility("default"))) find_function _Unwind_Find_FDE;

const void *_Unwind_Find_FDE(void *pc, struct unwinder_bases *bases)
{
    if (pc == probe) {
        *bases = (struct unwinder_bases){.function = pc};
        return probe;
    }
    struct index_match match;
    const struct eh_frame_record *fde = NULL;
    if (library_find((uintptr_t)pc, &match))
        fde = entry_find_fde(&match.block->entry, (uintptr_t)pc);
    if (!fde)
        return get_next_finder()(pc, bases);
    *bases = (struct unwinder_bases){.function = (void *)fde->start};
    return fde;
}

static void connect_libgcc(void *(*find_enclosing)(void *), void (*add)(void *),
                           void (*remove)(void *))
{
    /* It takes a return address, so it looks at the byte before. */
    if (find_enclosing && find_enclosing((void *)&probe[1]) != probe)
        jitscope_mirror_to_unwinder(add, remove);
}

/* LLVM's libunwind. Naming them makes a program that links it statically export them. */
__attribute__((weak, visibility("default"))) void __unw_add_dynamic_eh_frame_section(void *);
__attribute__((weak, visibility("default"))) void __unw_remove_dynamic_eh_frame_section(void *);

#ifdef JITSCOPE_STATIC_LIBRARY
void __register_frame(void *eh_frame);
void __deregister_frame(void *eh_frame);

/* LLVM's __register_frame() takes one FDE, and would misread the table that libgcc's takes. */
static bool is_linked_with_llvm(void)
{
    Dl_info ours = {0}, llvm = {0};
    if (!__unw_add_dynamic_eh_frame_section)
        return false;
    dladdr(__register_frame, &ours);
    dladdr(__unw_add_dynamic_eh_frame_section, &llvm);
    return ours.dli_fbase == llvm.dli_fbase;
}
#endif

void unwinder_connect(void)
{
    get_next_finder();
#ifdef JITSCOPE_STATIC_LIBRARY
    /* The libgcc that we were linked with, which may be static and out of dlsym()'s sight. */
    if (!is_linked_with_llvm())
        connect_libgcc(_Unwind_FindEnclosingFunction, __register_frame, __deregister_frame);
#endif
    void *libgcc = open_shared_libgcc();
    if (libgcc)
        connect_libgcc(dlsym(libgcc, "_Unwind_FindEnclosingFunction"),
                       dlsym(libgcc, "__register_frame"), dlsym(libgcc, "__deregister_frame"));
    /* LLVM's libunwind never asks. Where it is absent these are null, and are refused. */
    jitscope_mirror_to_unwinder(__unw_add_dynamic_eh_frame_section,
                                __unw_remove_dynamic_eh_frame_section);
    /* It may also have been loaded since we were. */
    jitscope_mirror_to_unwinder(dlsym(RTLD_DEFAULT, "__unw_add_dynamic_eh_frame_section"),
                                dlsym(RTLD_DEFAULT, "__unw_remove_dynamic_eh_frame_section"));
    dlerror();
}
