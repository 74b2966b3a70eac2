using System.ComponentModel;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;
using Takt.Native;

namespace Takt.Isolation;

/// <summary>Starts takt-worker, ends it, and says how it ended.</summary>
internal sealed class WorkerProcess
{
    private const int PatienceMs = 1000;
    private const int KeptLines = 20;

    private readonly Process process;
    private readonly Thread listening;
    private readonly Queue<string> lastLines = new();

    public WorkerProcess(uint heartbeatMs)
    {
        string path = NativeFiles.FindWorker();
        if (!NativeFiles.IsWindows)
            MakeExecutable(path);
        var start = new ProcessStartInfo(path, $"{Wire.Version} {heartbeatMs}")
        {
            UseShellExecute = false,
            CreateNoWindow = true,
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
            StandardErrorEncoding = Encoding.UTF8,
        };
        try
        {
            process = Process.Start(start)!;
        }
        catch (Win32Exception cause)
        {
            throw new TaktInstallationException($"{path} will not start: {cause.Message}", cause);
        }
        Id = process.Id;
        Pipes = new FramePipes(process.StandardInput.BaseStream, process.StandardOutput.BaseStream);
        listening = Threads.Start("takt worker's log", KeepLastLines);
    }

    public int Id { get; }

    public FramePipes Pipes { get; }

    public void Kill()
    {
        try
        {
            lock (process)
                process.Kill();
        }
        catch (Exception cause) when (cause is InvalidOperationException or Win32Exception)
        {
            // It has ended by itself.
        }
    }

    /// <summary>Sees that the process is gone, and gives its exit code and last words.</summary>
    public string Reap()
    {
        // One that is already ending must not lose its own code to ours.
        if (!process.WaitForExit(PatienceMs))
            Kill();
        Pipes.CloseInput();
        Pipes.CloseOutput();
        listening.Join();
        string lastWords = string.Join("\n", lastLines).Trim();
        // Mono cannot tell while its finalizer thread is busy, which may be waiting for us.
        int? code = process.WaitForExit(PatienceMs) ? process.ExitCode : null;
        lock (process)
            process.Dispose();

        string ending = code switch
        {
            null => "ended",
            < 0 => $"ended with code 0x{code:X8}",
            > 128 when !NativeFiles.IsWindows => $"was ended by signal {code - 128}",
            _ => $"ended with code {code}",
        };
        return lastWords.Length > 0 ? $"{ending}: {lastWords}" : ending;
    }

    /// <summary>A driver may log without end, and a full pipe would stop it for good.</summary>
    private void KeepLastLines()
    {
        using StreamReader errors = process.StandardError;
        while (errors.ReadLine() is { } line)
        {
            lastLines.Enqueue(line);
            if (lastLines.Count > KeptLines)
                lastLines.Dequeue();
        }
    }

    /// <summary>NuGet packages, and the zip files that programs travel in, drop the bit.</summary>
    private static void MakeExecutable(string path)
    {
        const int MayExecute = 1;
        const uint OwnerWritesAndAllRun = 0b111_101_101;
        if (access(path, MayExecute) != 0 && chmod(path, OwnerWritesAndAllRun) != 0)
        {
            throw new TaktInstallationException(
                $"{path} is not executable, and this user cannot change that: run chmod +x on it");
        }
    }

    [DllImport("libc")]
    private static extern int access(string path, int mode);

    [DllImport("libc")]
    private static extern int chmod(string path, uint mode);
}
