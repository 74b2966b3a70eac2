using Takt.Native;

namespace Takt;

/// <summary>
/// A two-sample Kolmogorov-Smirnov test of recent values against those that a task's classifier was
/// trained on. Both numbers are NaN without a classifier, or before 30 jobs.
/// </summary>
public sealed class Drift
{
    internal Drift(in takt_drift native)
    {
        Distance = native.distance;
        PValue = native.p_value;
    }

    /// <summary>From 0, the same distribution, to 1.</summary>
    public double Distance { get; }

    /// <summary>The chance of such a distance if nothing had changed.</summary>
    public double PValue { get; }
}
