using Takt.Native;

namespace Takt;

/// <summary>How an encoder is loaded. Null leaves an option at the library's default.</summary>
public sealed class EncoderOptions
{
    /// <summary>The longest text. The default is the model's own limit.</summary>
    public int? MaxTokens { get; set; }

    /// <summary>
    /// The execution provider, such as "DirectML" or "OpenVINO". If it is missing, or cannot run
    /// the whole model, the load fails. Default "CPU".
    /// </summary>
    public string? Provider { get; set; }

    /// <summary>A JSON object of strings for the provider, such as {"device_id": "1"}.</summary>
    public string? ProviderOptionsJson { get; set; }

    /// <summary>
    /// The path of ONNX Runtime's shared library. The default is TAKT_ONNXRUNTIME from the
    /// environment, else the system's.
    /// </summary>
    public string? Library { get; set; }

    /// <summary>Default <see cref="Takt.Pooling.Model"/>.</summary>
    public Pooling? Pooling { get; set; }

    /// <summary>Threads of ONNX Runtime's that compute. Default 1.</summary>
    public int? Threads { get; set; }

    internal EncoderOptions Snapshot()
    {
        var copy = (EncoderOptions)MemberwiseClone();
        copy.Library = Require.FullPathOrNull(Library);
        return copy;
    }

    internal unsafe void PassTo(Call call)
    {
        var native = call.PassDefaults<takt_encoder_options>(Functions.EncoderOptionsInit);
        Members.Set(ref native->max_tokens, MaxTokens);
        call.SetString(ref native->provider, Provider);
        call.SetString(ref native->provider_options_json, ProviderOptionsJson);
        call.SetString(ref native->library, Library);
        native->pooling = Pooling ?? native->pooling;
        Members.Set(ref native->threads, Threads);
    }
}
