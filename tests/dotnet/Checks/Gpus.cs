using System.Collections.Concurrent;

namespace Checks;

/// <summary>These need the environment of the shim in gpus.py.</summary>
public static class Gpus
{
    private const string Software = "gpu:llvmpipe";

    public static void TheyAreListedOrRefused()
    {
        using TaktRuntime runtime = NewRuntime();
        Equal((null, 0), (runtime.Info.Gpu, runtime.Info.GpuMemoryBytes));
        runtime.CheckDevice();
        GpuInfo gpu = runtime.GetGpus().Single();
        Equal((GpuKind.Software, null), (gpu.Kind, gpu.Lacks));
        That(gpu.Name.Contains("llvmpipe") && gpu.Driver.Length > 0);
        That(gpu.FreeBytes > 0 && gpu.FreeBytes <= gpu.MemoryBytes);

        Throws<TaktDeviceException>(() => NewRuntime(new() { Device = "gpu" }), "software");
        Throws<TaktArgumentException>(() => NewRuntime(new() { Device = "tpu" }), "tpu");
        Throws<TaktArgumentException>(() => runtime.Plan(Toy, new() { Device = "gpu" }));

        using TaktRuntime small = NewRuntime(new() { Device = Software, GpuMemoryBytes = 4096 });
        Equal((gpu.Name, 4096), (small.Info.Gpu, small.Info.GpuMemoryBytes));
        MemoryPlan plan = Throws<TaktBudgetException>(() => small.Plan(Toy), "GPU").Plan!;
        Equal(plan.GpuBytes, plan.GpuWeightBytes + plan.GpuKvBytes + plan.GpuScratchBytes);
        Equal(runtime.Plan(Toy).WeightBytes, plan.GpuWeightBytes);
    }

    public static void OneGivesTheCpusTokensUntilItIsLost()
    {
        var reported = new BlockingCollection<TaktWorkerException>();
        using TaktRuntime runtime =
            NewRuntime(new() { Device = Software, WorkerFailed = reported.Add });
        using TaktModel onGpu = runtime.Load(Toy, new() { ContextTokens = 64, ChunkTokens = 1 });
        using TaktModel onCpu = runtime.Load(Toy, new() { ContextTokens = 64, Device = "cpu" });
        That(onGpu.Info.Plan.GpuBytes > 0 && onCpu.Info.Plan.GpuBytes == 0);
        IReadOnlyList<int> expected = TokensAfter("Pump", onCpu);
        Same(expected, TokensAfter("Pump", onGpu));
        runtime.CheckDevice();

        LoseTheGpu();
        Throws<TaktDeviceException>(() => TokensAfter("Fan", onGpu), "lost");
        Same(expected, TokensAfter("Pump", onCpu));
        if (!Isolated)
        {
            Throws<TaktDeviceException>(runtime.CheckDevice, "lost");
            return;
        }
        runtime.CheckDevice();
        Same(expected, TokensAfter("Pump", onGpu));
        Equal(1, runtime.WorkerRestarts);
        That(reported.Take().Message.Contains("the GPU was lost"));
    }

    public static void ALossIsFoundWhileNobodyCalls()
    {
        using TaktRuntime runtime = NewRuntime(new() { Device = Software });
        using TaktModel model = runtime.Load(Toy, new() { ContextTokens = 8192, ChunkTokens = 1 });
        using TaktRequest request = model.Submit(LongPrompt);
        LoseTheGpu();
        if (Isolated)
            Eventually(() => runtime.WorkerRestarts == 1);
        Throws<TaktDeviceException>(() => request.Next(), "lost");
    }

    private static IReadOnlyList<int> TokensAfter(string text, TaktModel model)
    {
        RequestOptions options = Sampled(4);
        options.DraftDepth = 0;
        return model.Generate(Prompt.Text(text), options).Tokens;
    }

    private static void LoseTheGpu() =>
        File.WriteAllText(Environment.GetEnvironmentVariable("SHIM_LOST")!, "");
}
