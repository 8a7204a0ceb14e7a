#include <string.h>
#include <sys/ptrace.h>

#include "arch/x86_64/x86_64.h"
#include "target/stop/call_stub.h"

/* Places in the kernel's struct user_regs_struct. */
enum {
    WORD_RAX = 10,
    WORD_RCX = 11,
    WORD_CALL_NUMBER = 15,
    WORD_RIP = 16,
    WORD_FLAGS = 18,
    WORD_RSP = 19,
    WORD_COUNT = 27,
};

static const uint8_t argument_words[CALL_ARGUMENT_COUNT] = {14, 13, 12, 7, 9, 8};

enum {
    ERESTARTSYS = 512,
    SYSCALL_CODE = 0x050f,
    SYSCALL_SIZE = 2,
};

static bool is_call_at(pid_t tid, uint64_t address)
{
    return (uint16_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SYSCALL_CODE;
}

static bool read_exit(pid_t tid, const uint64_t *words, struct call_exit *exit)
{
    *exit = (struct call_exit){{.number = words[WORD_CALL_NUMBER]},
                               words[WORD_RAX],
                               words[WORD_RIP],
                               words[WORD_RSP],
                               words[WORD_FLAGS]};
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
        exit->call.arguments[i] = words[argument_words[i]];
    if (exit->call.number < 0)
        return false;
    /* A second stop may come after the kernel has set the thread back to make its call again. */
    if (exit->result == exit->call.number && is_call_at(tid, exit->pc)) {
        exit->pc += SYSCALL_SIZE;
        exit->result = CALL_RESTARTS;
    } else if (exit->result >= CALL_RESTARTS && exit->result <= -ERESTARTSYS) {
        exit->result = CALL_RESTARTS;
    }
    return is_call_at(tid, exit->pc - SYSCALL_SIZE);
}

/* On its way out the kernel acts on CALL_RESTARTS, and makes it EINTR if a handler runs. */
static void write_exit(G_GNUC_UNUSED pid_t tid, uint64_t *words, const struct call_exit *exit)
{
    words[WORD_CALL_NUMBER] = exit->call.number;
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
        words[argument_words[i]] = exit->call.arguments[i];
    words[WORD_RAX] = exit->result;
    words[WORD_RIP] = words[WORD_RCX] = exit->pc;
    words[WORD_RSP] = exit->sp;
    words[WORD_FLAGS] = exit->flags;
}

/* A system call leaves its return address in rcx, so one stub serves every caller. */
static bool encode_stub(uint8_t *code, G_GNUC_UNUSED uint64_t address, G_GNUC_UNUSED uint64_t pc)
{
    static const char stub[] = "\x48\x83\xc4\x60"             /* next: add rsp, sizeof step */
                               "\x48\x8b\x04\x24"             /* mov rax, [number] */
                               "\x48\x8b\x7c\x24\x08"         /* mov rdi, [arguments] */
                               "\x48\x8b\x74\x24\x10"         /* mov rsi */
                               "\x48\x8b\x54\x24\x18"         /* mov rdx */
                               "\x4c\x8b\x54\x24\x20"         /* mov r10 */
                               "\x4c\x8b\x44\x24\x28"         /* mov r8 */
                               "\x4c\x8b\x4c\x24\x30"         /* mov r9 */
                               "\x0f\x05"                     /* syscall */
                               "\x48\x3b\x44\x24\x38"         /* cmp rax, [expected] */
                               "\x74\xd1"                     /* je next */
                               "\x48\x8b\x4c\x24\x40"         /* mov rcx, [done] */
                               "\x48\x85\xc0"                 /* test rax, rax */
                               "\x7f\x0b"                     /* jg sum */
                               "\x74\x02"                     /* jz fall_back */
                               "\xe3\x0a"                     /* jrcxz leave */
                               "\x48\x8b\x44\x24\x48"         /* fall_back: mov rax, [fallback] */
                               "\xeb\x03"                     /* jmp leave */
                               "\x48\x01\xc8"                 /* sum: add rax, rcx */
                               "\x48\x8b\x64\x24\x50"         /* leave: mov rsp, [origin] */
                               "\x9d"                         /* popf */
                               "\x5f\x5e\x5a"                 /* pop rdi, rsi, rdx */
                               "\x41\x5a\x41\x58\x41\x59\x59" /* pop r10, r8, r9, rcx */
                               "\x48\x8d\xa4\x24\x90\0\0\0"   /* lea rsp, [past the red zone] */
                               "\x3e\xff\xe1";                /* notrack jmp rcx */
    G_STATIC_ASSERT(sizeof stub <= STUB_CODE_SIZE);
    memcpy(code, stub, sizeof stub);
    return true;
}

static uint64_t prepare_exec(uint64_t *words, const uint64_t arguments[3])
{
    for (size_t i = 0; i < 3; i++)
        words[argument_words[i]] = arguments[i];
    return UINT64_C(0xf4050f0000003bb8); /* mov eax, 59; syscall; hlt */
}

const struct call_abi x86_64_call_abi = {
    .pc_word = WORD_RIP,
    .sp_word = WORD_RSP,
    .zeroed_words = WORD_RAX,
    .prepare_exec = prepare_exec,
    .words_size = WORD_COUNT * sizeof(uint64_t),
    .read_exit = read_exit,
    .write_exit = write_exit,
    .encode_stub = encode_stub,
};
