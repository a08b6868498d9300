// The options of the `lapidary` command line.

include "llvm/Option/OptParser.td"

// An option is visible to the commands that take it.
def ForCompile : OptionVisibility;
def ForCheck : OptionVisibility;
def ForRun : OptionVisibility;
def ForBench : OptionVisibility;
def ForVerify : OptionVisibility;
def ForOps : OptionVisibility;

// The headings of --help, which lists them in alphabetical order.
def CommandGroup : OptionGroup<"command">, HelpText<"COMMAND OPTIONS">;
def CompilerGroup : OptionGroup<"compiler">, HelpText<"COMPILER OPTIONS">;
def CudaGroup : OptionGroup<"cuda">, HelpText<"CUDA OPTIONS">;
def DebugGroup : OptionGroup<"debug">, HelpText<"DEBUGGING OPTIONS">;

class Switch<string name, string help> : Flag<["--"], name>, HelpText<help>;

// Takes its value as `--name value` or as `--name=value`.
multiclass Valued<string name, string value, string help> {
  def NAME : Separate<["--"], name>, MetaVarName<value>, HelpText<help>;
  def NAME#Joined : Joined<["--"], name#"=">, Alias<!cast<Option>(NAME)>, Flags<[HelpHidden]>;
}

let Group = CommandGroup in {
  let Visibility = [ForCompile] in {
    def Output : JoinedOrSeparate<["-"], "o">, MetaVarName<"DIR">,
      HelpText<"Where to write the library and its headers">;
    defm Emit : Valued<"emit", "KIND", "static (the default) or shared">;
    defm Bindings : Valued<"bindings", "LANGUAGES",
      "Write wrappers: any of cpp,csharp,pascal,python,rust.\n"
      "All but cpp and rust imply --emit shared">;
    defm Depfile : Valued<"depfile", "FILE",
      "List the files that were read, for Make or Ninja">;
    // These serve the Python API, and change with it.
    def Events : Flag<["--"], "events">, Flags<[HelpHidden]>;
    def AllowUnusedDims : Flag<["--"], "allow-unused-dims">, Flags<[HelpHidden]>;
  }

  let Visibility = [ForCompile, ForCheck] in
    defm Name : Valued<"name", "NAME",
      "The prefix of the files and the symbols; by default\n"
      "the model file's stem, made a C identifier">;

  let Visibility = [ForCompile, ForCheck, ForVerify, ForOps] in
    def Json : Switch<"json", "Print the result as JSON">;

  let Visibility = [ForOps] in
    def Markdown : Switch<"markdown", "Print the result as a page of Markdown">;

  let Visibility = [ForRun, ForBench] in
    defm Inputs : Valued<"inputs", "DIR",
      "Read DIR/input_N.pb; a tensor that names an input\n"
      "goes to it, and any other to input N">;

  let Visibility = [ForVerify] in {
    defm Data : Valued<"data", "DIR", "Read DIR/input_N.pb, and expect DIR/output_N.pb">;
    defm Against : Valued<"against", "BUILD",
      "Compare with plain (the default without expected\n"
      "outputs), float64, x86 or cuda">;
    defm Rtol : Valued<"rtol", "R", "Allow an error of R times the expected magnitude">;
    defm Atol : Valued<"atol", "A", "Allow an error of A">;
  }

  let Visibility = [ForRun, ForVerify, ForBench] in {
    defm Input : Valued<"input", "NAME=FILE", "Read one input from a .npy or .pb file">;
    defm Threads : Valued<"threads", "N", "Run on N threads; by default, one a physical core">;
    defm Session : Valued<"session", "OPTIONS",
      "The session's options, as the C API takes them, such\n"
      "as \"device=1;graphs=0\"">;
  }

  let Visibility = [ForCompile, ForRun, ForVerify, ForBench] in
    defm ExternLibrary : Valued<"extern-library", "FILE",
      "The shared object that has the functions of --extern-op">;

  let Visibility = [ForRun] in
    defm Outputs : Valued<"outputs", "DIR", "Write DIR/output_N.pb">;

  let Visibility = [ForBench] in {
    def Profile : Switch<"profile", "Show the costliest operators and kernels">;
    def Steps : Switch<"steps", "As --profile, and list every step too">;
    defm Trace : Valued<"trace", "FILE", "Write a run's timeline as JSON, for Perfetto">;
    def Limits : Switch<"limits", "Measure this machine's limits, and no model">;
    defm Runs : Valued<"runs", "N", "Time N runs; by default, about a second's worth">;
  }

  let Visibility = [ForCompile, ForCheck, ForRun, ForVerify, ForBench, ForOps] in {
    def Help : Switch<"help", "Show this help">;
    def : Flag<["-"], "h">, Alias<Help>, Flags<[HelpHidden]>;
  }
}

let Visibility = [ForCompile, ForCheck, ForRun, ForVerify, ForBench] in {
  let Group = CompilerGroup in {
    defm Target : Valued<"target", "TARGET", "x86-64 (the default; x86 for short), aarch64 or cuda">;
    defm Cpu : Valued<"cpu", "CPU",
      "portable (the default: code for every level, picked at\n"
      "run time), native, an LLVM CPU name, or a level:\n"
      "x86-64-v2, -v3 or -v4; neon, dotprod, i8mm or bf16">;
    defm Os : Valued<"os", "SYSTEM", "linux (the default) or windows">;
    defm Weights : Valued<"weights", "PLACE", "embedded (the default), or external, in NAME.weights">;
    defm Dim : Valued<"dim", "NAME=SIZE", "Fix or bound a dimension: batch=1, or length=1..512">;
    defm Typical : Valued<"typical", "NAME=SIZE", "Tune for this size of a dynamic dimension">;
    defm Shape : Valued<"shape", "NAME=SHAPE", "Fix an input's shape, as in x=1x3x224x224">;
    defm State : Valued<"state", "INPUT=OUTPUT",
      "Keep an output in the session for an input of the next\n"
      "run, as in 'past_key_values.*=present.*'">;
    defm Rounding : Valued<"rounding", "MODE",
      "strict (the default), or wide: 16-bit ops in float32">;
    defm Precision : Valued<"precision", "TYPE", "full (the default), bf16, int8, int4 or auto">;
    defm Calibrate : Valued<"calibrate", "DIR", "Sample inputs: test_data_set_N folders or .npz files">;
    defm Tolerance : Valued<"tolerance", "E", "The relative L2 error that auto may make; 0.01 if unset">;
    defm ExternOp : Valued<"extern-op", "OP=SYMBOL",
      "Call a C function for an op, as in acme.Nms=fast_nms">;
    def AllowNewerOpset : Switch<"allow-newer-opset",
      "Read an unknown opset as the newest known">;
    def FreezeInitializers : Switch<"freeze-initializers",
      "Make constants of the inputs that have defaults">;
    def NoWinograd : Switch<"no-winograd",
      "Sum every convolution term by term: slower, but smaller">;
  }

  let Group = CudaGroup in {
    defm Gpu : Valued<"gpu", "GPUS",
      "Add cubins for these, as in sm_80,sm_90; PTX for every\n"
      "GPU from sm_75 on is always embedded">;
    defm Ptxas : Valued<"ptxas", "PATH", "The assembler of the cubins">;
    defm Cublas : Valued<"cublas", "USE",
      "auto (the default: cuBLASLt where it loads), off or required">;
    def Tf32 : Switch<"tf32", "Let float32 products round their factors to TF32">;
  }

  let Group = DebugGroup in {
    defm DumpDir : Valued<"dump-dir", "DIR", "Write the IR after each stage, and the assembly">;
    def NoOptimize : Switch<"no-optimize", "Skip fusion, layout choice and weight packing">;
    def SeparateBuffers : Switch<"separate-buffers",
      "Allocate each tensor by itself, for a memory checker">;
    def EmulateCpu : Switch<"emulate-cpu",
      "Tile for --cpu, but use this machine's instructions">;
  }
}
