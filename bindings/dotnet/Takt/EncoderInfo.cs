using Takt.Native;

namespace Takt;

/// <summary>What a loaded encoder is.</summary>
public sealed unsafe class EncoderInfo
{
    private EncoderInfo(in takt_encoder_info native, Call call)
    {
        Provider = call.ReadString(native.provider);
        RuntimeVersion = call.ReadString(native.runtime_version);
        Labels = call.ReadStrings(native.labels, native.dimensions);
        Dimensions = (int)native.dimensions;
        MaxTokens = (int)native.max_tokens;
        MemoryBytes = (long)native.memory_bytes;
    }

    /// <summary>The execution provider, such as "CPU".</summary>
    public string Provider { get; }

    /// <summary>The version of ONNX Runtime.</summary>
    public string RuntimeVersion { get; }

    /// <summary>A classifier's, one for each dimension. Null for an encoder.</summary>
    public IReadOnlyList<string>? Labels { get; }

    /// <summary>The number of values that a text gives.</summary>
    public int Dimensions { get; }

    /// <summary>The longest text.</summary>
    public int MaxTokens { get; }

    /// <summary>What it has reserved of the runtime's budget.</summary>
    public long MemoryBytes { get; }

    internal static EncoderInfo Read(NativeHandle encoder)
    {
        using var call = Call.On(encoder);
        IntPtr info = call.Run(Functions.EncoderGetInfo);
        return new EncoderInfo(*call.View<takt_encoder_info>(info), call);
    }
}
