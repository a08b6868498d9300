// The operators that ONNX Runtime's optimizers fuse a model's layers into.

#include "dialects/onnx/schemas/Declaration.h"

namespace lapidary::schemas {

constexpr std::string_view floats = "T: float, float16, double, bfloat16";

static std::vector<Declaration> declareAttentions() {
  return {
      {.name = "Attention",
       .inputs = {"input: T", "weights: T", "bias?: T", "mask_index?: int32",
                  "past?: T", "attention_bias?: T",
                  "past_sequence_length?: int32"},
       .outputs = {"output: T", "present?: T"},
       .attributes = {"do_rotary: int = 0",
                      "mask_filter_value: float = -10000.0", "num_heads: int",
                      "past_present_share_buffer: int = 0",
                      "qkv_hidden_sizes?: ints",
                      "rotary_embedding_dim: int = 0", "scale: float = 0.0",
                      "unidirectional: int = 0"},
       .types = {floats}},
      {.name = "MultiHeadAttention",
       .inputs = {"query: T", "key?: T", "value?: T", "bias?: T",
                  "key_padding_mask?: int32", "attention_bias?: T",
                  "past_key?: T", "past_value?: T",
                  "past_sequence_length?: int32", "cache_indirection?: int32"},
       .outputs = {"output: T", "present_key?: T", "present_value?: T",
                   "qk?: T"},
       .attributes = {"mask_filter_value: float = -10000.0", "num_heads: int",
                      "scale: float = 0.0", "unidirectional: int = 0"},
       .types = {floats}},
      {.name = "GroupQueryAttention",
       .inputs = {"query: T", "key?: T", "value?: T", "past_key?: C",
                  "past_value?: C", "seqlens_k: int32",
                  "total_sequence_length: int32", "cos_cache?: T",
                  "sin_cache?: T", "position_ids?: int64", "attention_bias?: T",
                  "head_sink?: T", "k_scale?: float", "v_scale?: float",
                  "q_norm_weight?: T", "k_norm_weight?: T",
                  "query_seqlens?: int32"},
       .outputs = {"output: T", "present_key?: C", "present_value?: C",
                   "output_qk?: T"},
       .attributes = {"causal: int = 1", "do_rotary: int = 0",
                      "k_norm_epsilon?: float",
                      R"(k_quant_type: string = "NONE")",
                      "kv_cache_bit_width: int = 0", "kv_num_heads: int",
                      "local_window_size: int = -1", "num_heads: int",
                      "q_norm_epsilon?: float", "qk_norm_epsilon: float = 1e-6",
                      "qk_output: int = 0", "rotary_interleaved: int = 0",
                      "scale: float = 0.0", "sliding_window_cache: int = 0",
                      "smooth_softmax: int = -1", "softcap: float = 0.0",
                      R"(v_quant_type: string = "NONE")"},
       .types =
           {floats,
            "C: float, float16, double, bfloat16, uint8, int8, float8e4m3fn"},
       .defaultsToFirstInput = true},
      {.name = "RotaryEmbedding",
       .inputs = {"input: T", "position_ids: int64", "cos_cache: T",
                  "sin_cache: T"},
       .outputs = {"output: T"},
       .attributes = {"interleaved: int = 0", "is_packed_batching: int = 0",
                      "num_heads: int = 0", "rotary_embedding_dim: int = 0",
                      "scale: float = 1.0"},
       .types = {floats}},
  };
}

static std::vector<Declaration> declareStateSpaces() {
  return {
      {.name = "LinearAttention",
       .inputs = {"query: T", "key: T", "value: T", "past_state?: S",
                  "decay?: T", "beta?: T"},
       .outputs = {"output: T", "present_state: S"},
       .attributes = {"chunk_size: int = 64", "kv_num_heads: int",
                      "q_num_heads: int", "scale: float = 0.0",
                      "state_window: int = 0",
                      R"(update_rule: string = "gated_delta")"},
       .types = {floats, "S: float, float16, double, bfloat16"},
       .defaultsToFirstInput = true},
      {.name = "CausalConvWithState",
       .inputs = {"input: T", "weight: T", "bias?: T", "past_state?: T"},
       .outputs = {"output: T", "present_state: T", "state_update?: T"},
       .attributes = {R"(activation: string = "none")",
                      "channels_last: int = 0", "dilation: int = 1",
                      "input_channel_offset: int = 0",
                      "input_channels: int = 0", "ndim: int = 1",
                      "state_channels_last: int = -1", "state_length: int = 0",
                      "state_update_capacity: int = 0",
                      "state_window: int = 0"},
       .types = {floats}},
  };
}

static std::vector<Declaration> declareNormalizations() {
  constexpr std::string_view parameters = "V: float, float16, double, bfloat16";
  return {
      {.name = "SimplifiedLayerNormalization",
       .domain = "",
       .inputs = {"X: T", "scale: V"},
       .outputs = {"Y: V", "inv_std_var?: U"},
       .attributes = {"axis: int = -1", "epsilon: float = 1e-5",
                      "stash_type: int = 1"},
       .types = {floats, "U: float, double", parameters}},
      {.name = "SkipLayerNormalization",
       .inputs = {"input: T", "skip: T", "gamma: T", "beta?: T", "bias?: T"},
       .outputs = {"output: T", "mean?: float", "inv_std_var?: float",
                   "input_skip_bias_sum?: T"},
       .attributes = {"epsilon: float = 1e-12"},
       .types = {floats}},
      {.name = "SkipSimplifiedLayerNormalization",
       .inputs = {"input: T", "skip: T", "gamma: T", "bias?: T"},
       .outputs = {"output: T", "mean?: float", "inv_std_var?: float",
                   "input_skip_bias_sum?: T"},
       .attributes = {"epsilon: float = 1e-12"},
       .types = {floats}},
      {.name = "EmbedLayerNormalization",
       .inputs = {"input_ids: int32", "segment_ids?: int32",
                  "word_embedding: T", "position_embedding: T",
                  "segment_embedding?: T", "gamma: T", "beta: T",
                  "mask?: int32", "position_ids?: int32"},
       .outputs = {"output: T", "mask_index?: int32", "embedding_sum?: T"},
       .attributes = {"epsilon: float = 1e-12", "mask_index_type?: int"},
       .types = {floats}},
      {.name = "GroupNorm",
       .inputs = {"X: T", "gamma: V", "beta: V"},
       .outputs = {"Y: T"},
       .attributes = {"activation: int", "channels_last: int = 1",
                      "epsilon: float = 1e-5", "groups: int"},
       .types = {floats, parameters}},
      {.name = "SkipGroupNorm",
       .inputs = {"X: T", "gamma: V", "beta: V", "skip: T", "bias?: T"},
       .outputs = {"Y: T", "S?: T"},
       .attributes = {"activation: int", "channels_last: int = 1",
                      "epsilon: float = 1e-5", "groups: int"},
       .types = {floats, parameters}},
  };
}

static std::vector<Declaration> declareActivations() {
  return {
      {.name = "Gelu",
       .inputs = {"X: T"},
       .outputs = {"Y: T"},
       .types = {floats}},
      {.name = "FastGelu",
       .inputs = {"X: T", "bias?: T"},
       .outputs = {"Y: T"},
       .types = {floats}},
      {.name = "BiasGelu",
       .inputs = {"A: T", "B: T"},
       .outputs = {"C: T"},
       .types = {floats}},
      {.name = "QuickGelu",
       .inputs = {"X: T"},
       .outputs = {"Y: T"},
       .attributes = {"alpha: float = 1.702"},
       .types = {floats}},
      {.name = "BiasSplitGelu",
       .inputs = {"X: T", "bias: T"},
       .outputs = {"Y: T"},
       .types = {floats}},
      {.name = "BiasAdd",
       .inputs = {"X: T", "bias: T", "skip: T"},
       .outputs = {"Y: T"},
       .types = {floats}},
  };
}

static std::vector<Declaration> declareProducts() {
  return {
      {.name = "FusedMatMul",
       .inputs = {"A: T", "B: T"},
       .outputs = {"Y: T"},
       .attributes = {"alpha: float = 1.0", "transA: int = 0",
                      "transB: int = 0", "transBatchA: int = 0",
                      "transBatchB: int = 0"},
       .types = {floats}},
      {.name = "FusedGemm",
       .inputs = {"A: T", "B: T", "C?: T"},
       .outputs = {"Y: T"},
       .attributes = {"activation?: string", "activation_alpha?: float",
                      "activation_beta?: float", "activation_gamma?: float",
                      "alpha: float = 1.0", "beta: float = 1.0",
                      "transA: int = 0", "transB: int = 0"},
       .types = {floats}},
      {.name = "FusedConv",
       .inputs = {"X: T", "W: T", "B?: T", "Z?: T"},
       .outputs = {"Y: T"},
       .attributes = {"activation?: string", "activation_params?: floats",
                      R"(auto_pad: string = "NOTSET")", "dilations?: ints",
                      "group: int = 1", "kernel_shape?: ints", "pads?: ints",
                      "strides?: ints"},
       .types = {floats}},
      {.name = "NhwcConv",
       .inputs = {"X: T", "W: T", "B?: T"},
       .outputs = {"Y: T"},
       .attributes = {R"(auto_pad: string = "NOTSET")", "dilations?: ints",
                      "group: int = 1", "kernel_shape?: ints", "pads?: ints",
                      "strides?: ints"},
       .types = {floats}},
  };
}

std::vector<Declaration> declareTransformerOps() {
  std::vector<Declaration> all;
  for (auto declare :
       {declareAttentions, declareStateSpaces, declareNormalizations,
        declareActivations, declareProducts})
    for (const Declaration &declaration : declare())
      all.push_back(declaration);
  return all;
}

} // namespace lapidary::schemas
