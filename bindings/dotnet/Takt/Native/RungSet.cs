namespace Takt.Native;

/// <summary>Rungs as C holds a set of them: a bit for each.</summary>
internal static class RungSet
{
    /// <summary><c>TAKT_RUNG_COUNT</c>.</summary>
    public const int Count = 6;

    public static IEnumerable<Rung> All => Enumerable.Range(0, Count).Select(each => (Rung)each);

    public static Rung[] FromBits(uint bits) => [.. All.Where(rung => (bits & BitOf(rung)) != 0)];

    public static uint ToBits(IEnumerable<Rung> rungs, string name)
    {
        uint bits = 0;
        foreach (Rung rung in rungs)
        {
            if ((uint)rung >= Count)
                throw new ArgumentOutOfRangeException(name, rung, "There is no such rung.");
            bits |= BitOf(rung);
        }
        return bits;
    }

    private static uint BitOf(Rung rung) => 1u << (int)rung;
}
