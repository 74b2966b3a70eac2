using Takt.Native;

namespace Takt;

/// <summary>
/// What a model's self-check found. The token and the hashes are the same on every machine of a
/// class of arithmetic, for one model, weight type and KV type.
/// </summary>
public sealed class Checkup
{
    internal Checkup(in takt_checkup native)
    {
        Token = native.token < 0 ? null : native.token;
        WeightsHash = native.weights_hash;
        LogitsHash = native.logits_hash;
        RanReference = native.ran_reference != 0;
    }

    /// <summary>The engine's answer. Null if the check failed before it.</summary>
    public int? Token { get; }

    /// <summary>As <see cref="ModelInfo.WeightsHash"/>.</summary>
    public ulong WeightsHash { get; }

    /// <summary>Of the logits behind the token.</summary>
    public ulong LogitsHash { get; }

    /// <summary>No earlier check's answer was at hand.</summary>
    public bool RanReference { get; }
}
