"""A kernel for the tests of the driver: `add(p, n)` adds `n` to the int32 `p[threadIdx.x]`."""


def make_ptx(version="7.8", target="sm_75", directives=""):
    return f"""
        .version {version}
        .target {target}
        .address_size 64
        .visible .entry add(.param .u64 p, .param .u32 n) {directives}
        {{
          .reg .b32 %r<4>;
          .reg .b64 %rd<3>;
          ld.param.u64 %rd0, [p];
          ld.param.u32 %r0, [n];
          mov.u32 %r1, %tid.x;
          mul.wide.u32 %rd1, %r1, 4;
          add.s64 %rd2, %rd0, %rd1;
          ld.global.u32 %r2, [%rd2];
          add.s32 %r3, %r2, %r0;
          st.global.u32 [%rd2], %r3;
          ret;
        }}"""
