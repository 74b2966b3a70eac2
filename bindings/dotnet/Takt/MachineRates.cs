using Takt.Native;

namespace Takt;

/// <summary>The most that a runtime's threads, or a model's GPU, can do at this moment.</summary>
public sealed class MachineRates
{
    internal MachineRates(in takt_rates native)
    {
        ReadBytesPerSecond = native.read_bytes_per_second;
        MultiplyAddsPerSecond = native.multiply_adds_per_second;
    }

    /// <summary>Reading the model's weights, and doing nothing with them.</summary>
    public double ReadBytesPerSecond { get; }

    /// <summary>On bytes in registers, with the runtime's instructions.</summary>
    public double MultiplyAddsPerSecond { get; }
}
