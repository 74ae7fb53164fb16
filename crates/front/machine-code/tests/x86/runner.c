// Runs single instructions for the tests. It reads states, and answers each with the state after its instruction.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

// As in machine.rs.
#define START ((uint8_t *)0x10000800)
#define DATA ((uint8_t *)0x10002000)

struct {
    uint64_t general[16], flags, vectors[64], data[32], next, signal;
    uint8_t code[16];
} state;
uint64_t saved_stack;
uint8_t *const start = START;

void enter(void), leave(void);

#define GENERAL "rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"
#define NUMBERS "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"

__asm__(".text\n"
        "enter:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n"
        "mov %rsp, saved_stack(%rip)\n"
        ".irp n, " NUMBERS "\n vmovdqu state + 136 + 32 * \\n(%rip), %ymm\\n\n .endr\n"
        "push state + 128(%rip)\n popf\n"
        ".set at, 0\n .irp r, " GENERAL "\n mov state + at(%rip), %\\r\n .set at, at + 8\n .endr\n"
        "jmp *start(%rip)\n"
        "leave:\n"
        ".set at, 0\n .irp r, " GENERAL "\n mov %\\r, state + at(%rip)\n .set at, at + 8\n .endr\n"
        "mov saved_stack(%rip), %rsp\n"
        "pushf\n pop state + 128(%rip)\n"
        ".irp n, " NUMBERS "\n vmovdqu %ymm\\n, state + 136 + 32 * \\n(%rip)\n .endr\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "vzeroupper\n ret\n");

// The instruction lies among breakpoints, so wherever it leads, a signal follows.
static void stop(int signal, siginfo_t *info, void *context) {
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    state.next = *next - 1;
    state.signal = signal == SIGTRAP ? 0 : signal;
    *next = (greg_t)leave;
}

static int map(uint8_t *at, int protection) {
    return mmap(at, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == at;
}

int main(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    int signals[] = {SIGTRAP, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (int i = 0; i < 5; i++)
        sigaction(signals[i], &(struct sigaction){.sa_sigaction = stop, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    if (!map(START - 2048, PROT_READ | PROT_WRITE | PROT_EXEC) || !map(DATA, PROT_READ | PROT_WRITE))
        return 1;
    memset(START - 2048, 0xcc, 4096);
    while (fread(&state, sizeof state, 1, stdin) == 1) {
        memcpy(START, state.code, sizeof state.code);
        memcpy(DATA, state.data, sizeof state.data);
        enter();
        memcpy(state.data, DATA, sizeof state.data);
        if (write(1, &state, sizeof state) != sizeof state)
            return 1;
    }
}
