using System.Diagnostics;

namespace Checks;

/// <summary>What processes hold, by the system's word.</summary>
internal static class Usage
{
    private static readonly bool IsLinux = Environment.OSVersion.Platform == PlatformID.Unix;

    public static int Threads => IsLinux
        ? Directory.GetDirectories("/proc/self/task").Length
        : Process.GetCurrentProcess().Threads.Count;

    public static int BusyPoolThreads
    {
        get
        {
            ThreadPool.GetMaxThreads(out int most, out _);
            ThreadPool.GetAvailableThreads(out int available, out _);
            return most - available;
        }
    }

    public static int Handles => IsLinux
        ? Directory.GetFileSystemEntries("/proc/self/fd").Length
        : Process.GetCurrentProcess().HandleCount;

    public static long ResidentBytes(int? processId = null)
    {
        using Process process = processId == null
            ? Process.GetCurrentProcess()
            : Process.GetProcessById(processId.Value);
        return process.WorkingSet64;
    }

    public static bool IsRunning(int processId)
    {
        try
        {
            using var process = Process.GetProcessById(processId);
            return !process.HasExited;
        }
        catch (ArgumentException)
        {
            return false;
        }
    }
}
