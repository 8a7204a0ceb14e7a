libjitscope(3)

# NAME

libjitscope - make generated code known to exceptions, backtraces, profilers and debuggers

# SYNOPSIS

```
#include <jitscope/jit.h>

int jitscope_register(const struct jitscope_code_desc *desc, jitscope_code **out);
int jitscope_check(const struct jitscope_code_desc *desc, char *reason, size_t reason_size);
int jitscope_move(jitscope_code *code, const void *new_address);
int jitscope_unregister(jitscope_code *code);
int jitscope_lookup(const void *address, struct jitscope_code_info *info,
                    char *name, size_t name_size);

void jitscope_region_begin(void);
void jitscope_region_end(void);

int jitscope_mirror_to_gdb(void);
int jitscope_mirror_to_unwinder(void (*add)(void *), void (*remove)(void *));
int jitscope_mirrored_unwinders(void);
```

Link with *-ljitscope*. The pkg-config and CMake packages are called *jitscope*.

# DESCRIPTION

*jitscope_register*() describes one function. Call it when the bytes are in place and before they
first run. Everything but the code is copied. _out_ may be NULL for code that stays for ever.

*jitscope_move*() says that the bytes have been copied to _new_address_. *jitscope_unregister*()
ends a registration and its handle; call it before the memory is reused. For both, no thread may be
running in the code or have it on its stack.

These three take constant time, whatever the number of functions, and make a system call only when
the library needs more memory, which it reuses, or when a recording starts to follow new pages.

*jitscope_check*() says why *jitscope_register*() refuses a description. It returns the same value,
except that it does not look for overlaps, and it registers nothing. It copies as much of the reason
as fits, with a NUL.

*jitscope_lookup*() finds the function that holds _address_. It fills in _info_, whose _struct_size_
the caller sets, and copies as much of the name as fits, with a NUL. Either may be NULL. It takes no
lock, and is the only function here that is async-signal-safe.

*jitscope_region_begin*() and *jitscope_region_end*() bracket the part of the run that a recording
should look at. The process is in a region while more have begun than ended.
*jitscope record --paused* samples only then. When nobody records, they do nothing.

Every function is thread-safe, leaves _errno_ alone, and never prints or aborts. A child of
*fork*(2) keeps its parent's registrations and handles.

## The description

Zero the struct, and set _struct_size_ to its size. Zeroed fields mean "none".

_name_, _code_, _code_size_
	What the function is called, and where it runs.

_eh_frame_, _eh_frame_size_
	Unwind rules as an .eh_frame section, relocated for where it lies. FDEs for other code are
	ignored. A personality routine and its data are used in place, and must stay valid.

_frame_steps_, _frame_step_count_
	Unwind rules as a list of what each instruction does to the frame: a push, a pop, a change of
	the stack pointer, a new frame pointer. _jit.h_ lists the kinds, and names the registers,
	such as *JITSCOPE_X86_64_RBP* and *JITSCOPE_AARCH64_LR*.

_flags_
	*JITSCOPE_FRAMELESS* says that the code changes neither the stack pointer nor a callee-saved
	register. Give at most one of these three. With none, the code is named but exceptions cannot
	cross it.

_tier_
	Any word. Tools know *baseline*, *optimized*, *interpreted*, *stub*, *regexp* and *wasm*.

_file_, _lines_, _inlined_calls_
	Where each instruction comes from.

_relocations_
	What instructions refer to, which bytes are data, and which must not be edited.

A description from an older header is read as if the newer fields were zero. One from a newer
header is accepted if the fields that this library does not know are zero.

## Unwinders

libgcc asks this library for unwind rules, provided that the library comes before _libgcc_s.so.1_ in
the order of symbol lookup, as it does when a program links it. When it does not, as after
*dlopen*(3) or with some static links, and for LLVM's libunwind, the library hands each function to
that unwinder's own list. That works, but costs what the unwinder charges.
*jitscope_mirrored_unwinders*() returns how many unwinders are served in that way.

*jitscope_mirror_to_unwinder*() adds one that the library cannot see, such as a static libgcc
inside another shared object: from there, pass it *\_\_register_frame* and *\_\_deregister_frame*.

*jitscope_mirror_to_gdb*() announces all code, present and future, through the GDB JIT interface.
While a debugger is attached, it stops the program at each change, which then takes milliseconds.

# RETURN VALUE

Functions that can fail return 0, or one of these negated, and then change nothing.

*EINVAL*
	A null pointer, an empty or wrapping range, a _struct_size_ that no header had, more than one
	kind of unwind rules, or steps, lines or relocations that are out of order or impossible.

*EEXIST*
	The range overlaps registered code.

*EBADMSG*
	The .eh_frame is malformed, or has no FDE that starts in the range. DWARF expressions in it
	are not checked.

*E2BIG*
	The description uses a field or flag that this library is too old to know.

*ENOENT*
	No registered function holds the address.

*ENOSPC*
	Four unwinders are mirrored already.

*ENOMEM*
	Memory ran out.

# ENVIRONMENT

*JITSCOPE_GDB*
	Unless it is empty or 0, the library starts with *jitscope_mirror_to_gdb*().

*JITSCOPE_WATCHER*
	Set by *jitscope record*, so that it hears of code from the first moment.

Both are ignored in a set-user-ID program.

# SEE ALSO

*jitscope*(1), *backtrace*(3)
