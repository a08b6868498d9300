// Windows grows a stack one page at a time, so a function with a large frame
// first has its pages touched in order. MSVC and MinGW name that routine
// differently, so the library has its own, which is the same in every release.

/// Touches the %rax bytes below the caller's stack, and keeps all registers.
__attribute__((naked)) void lapidary_probe_stack(void) {
  __asm__("  push %rcx\n"
          "  xor %ecx, %ecx\n"
          "1:sub $4096, %rcx\n"
          "  testb $0, 16(%rsp, %rcx)\n"
          "  add %rax, %rcx\n"
          "  jle 2f\n"
          "  sub %rax, %rcx\n"
          "  jmp 1b\n"
          "2:pop %rcx\n"
          "  ret\n");
}
