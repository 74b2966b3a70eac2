namespace Checks;

/// <summary>The self-check, and the prefix cache across restarts.</summary>
public static class Upkeep
{
    public static void ABlankModelFailsItsCheck()
    {
        string folder = CopyOfToy("blank");
        using (FileStream weights = File.OpenWrite(Path.Combine(folder, "model.safetensors")))
        {
            weights.Seek(-4096, SeekOrigin.End);
            weights.Write(new byte[4096], 0, 4096);
        }
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(folder);
        Checkup found = Throws<TaktCheckException>(() => model.Check(), "blank").Checkup!;
        Equal((null, model.Info.WeightsHash), (found.Token, found.WeightsHash));
    }

    public static void OnlyTheFirstCheckRunsTheReference()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = "" });
        using TaktModel model = runtime.Load(Toy);
        That(model.Check().RanReference);
        That(!model.Check().RanReference);
        Eventually(() => runtime.GetStalledTime() == TimeSpan.Zero);
    }

    public static void ASavedPrefixComesBackAsCachedTokens()
    {
        string file = Path.Combine(Scratch, "前缀");
        var options = new ModelOptions { ContextTokens = 512, TouchKv = true };
        var prompt = Prompt.Text(new string('m', 150));
        using TaktModel first = LoadToy(options);
        Equal(0, first.RestorePrefixes(file));
        RequestResult cold = first.Generate(prompt, Sampled(1)).Result;
        Throws<ArgumentOutOfRangeException>(() => first.SavePrefixes(file, -1));
        // Cut to 32 bits, this limit would be 0.
        first.SavePrefixes(file, 1L << 32);
        That(first.GetStats().SavedPrefixBytes >= 150 * first.Info.KvTokenBytes);

        using TaktModel second = LoadToy(options);
        Equal(cold.PromptTokens, second.RestorePrefixes(file));
        RequestResult warm = second.Generate(prompt, Sampled(1)).Result;
        Equal((0, 150, cold.LogitsHash), (cold.CachedTokens, warm.CachedTokens, warm.LogitsHash));

        options.KvType = KvType.Q8;
        using TaktModel other = LoadToy(options);
        Throws<TaktFormatException>(() => other.RestorePrefixes(file));
    }

    public static void AMissingOnnxRuntimeIsNamed()
    {
        using TaktRuntime runtime = NewRuntime();
        string library = Path.Combine(Scratch, "none.so");
        Throws<TaktException>(() => runtime.GetOnnxRuntimeVersion(library), library);
    }
}
