using Takt.Native;

namespace Takt;

/// <summary>What a loaded model is.</summary>
public sealed unsafe class ModelInfo
{
    private ModelInfo(in takt_model_info native, Call call)
    {
        Architecture = call.ReadString(native.architecture);
        Weights = call.ReadString(native.weights);
        Parameters = (long)native.parameters;
        VocabularyTokens = (int)native.vocabulary_tokens;
        TrainedContextTokens = (int)native.trained_context_tokens;
        KvType = native.kv_type;
        CacheUse = native.cache_use;
        CacheNote = call.ReadString(native.cache_note);
        LayerWeights = (long)native.layer_weights;
        HeadWeights = (long)native.head_weights;
        StepWeightBytes = (long)native.step_weight_bytes;
        KvTokenBytes = (long)native.kv_token_bytes;
        Dimensions = (int)native.dimensions;
        WeightsHash = native.weights_hash;
        TakesPictures = native.takes_pictures != 0;
        TakesSpeech = native.takes_speech != 0;
        HasDraftHead = native.has_draft_head != 0;
        Plan = new MemoryPlan(*call.View<takt_plan>(native.plan));
    }

    /// <summary>As GGUF names it, such as "qwen3".</summary>
    public string Architecture { get; }

    /// <summary>The type that most of the weights have, such as "q8_0".</summary>
    public string Weights { get; }

    /// <summary>The number of weights.</summary>
    public long Parameters { get; }

    /// <summary>The number of token ids.</summary>
    public int VocabularyTokens { get; }

    /// <summary>The longest context that the model was trained on.</summary>
    public int TrainedContextTokens { get; }

    /// <summary>How keys and values are stored.</summary>
    public KvType KvType { get; }

    /// <summary>What the load did with the cache of packed models.</summary>
    public CacheUse CacheUse { get; }

    /// <summary>The cache file's path, or why there is none.</summary>
    public string CacheNote { get; }

    /// <summary>Weights that each take one multiply-add for a token.</summary>
    public long LayerWeights { get; }

    /// <summary>The same, for a token whose logits are wanted.</summary>
    public long HeadWeights { get; }

    /// <summary>Bytes that a step reads once, however many tokens it has.</summary>
    public long StepWeightBytes { get; }

    /// <summary>Bytes that a step reads for each token of a context.</summary>
    public long KvTokenBytes { get; }

    /// <summary>The number of values in an embedding.</summary>
    public int Dimensions { get; }

    /// <summary>
    /// Of the packed weights, the tokenizer, and the configuration that bears on the logits. It is
    /// the same on every machine.
    /// </summary>
    public ulong WeightsHash { get; }

    /// <summary>Whether its chats may hold a <see cref="TaktPicture"/>.</summary>
    public bool TakesPictures { get; }

    /// <summary>Whether it makes transcriptions, in which case it takes no requests.</summary>
    public bool TakesSpeech { get; }

    /// <summary>Whether its own files have a layer that guesses ahead.</summary>
    public bool HasDraftHead { get; }

    /// <summary>Where its memory goes.</summary>
    public MemoryPlan Plan { get; }

    internal static ModelInfo Read(NativeHandle model)
    {
        using var call = Call.On(model);
        IntPtr info = call.Run(Functions.ModelGetInfo);
        return new ModelInfo(*call.View<takt_model_info>(info), call);
    }
}
