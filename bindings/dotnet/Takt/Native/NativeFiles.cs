using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>Finds the package's native files, and says what is wrong if they cannot run.</summary>
internal static class NativeFiles
{
    public static readonly bool IsWindows = RuntimeInformation.IsOSPlatform(OSPlatform.Windows);

    /// <summary>The version of takt.h that this assembly was written against.</summary>
    public static Version Version { get; } =
        Version.Parse(typeof(NativeFiles).Assembly.GetName().Version!.ToString(3));

    public static string FindLibrary() => Find(IsWindows ? "takt.dll" : "libtakt.so");

    public static string FindWorker()
    {
        // The system's own word on a missing library is a bare number on Windows.
        FindLibrary();
        return Find(IsWindows ? "takt-worker.exe" : "takt-worker");
    }

    private static string Find(string name)
    {
        string[] paths = [.. Folders(Platform()).Select(each => Path.Combine(each, name))];
        IEnumerable<string?> folders = paths.Select(Path.GetDirectoryName).Distinct();
        string path = paths.FirstOrDefault(File.Exists)
            ?? throw new TaktInstallationException(
                $"{name} is missing: it is in none of {string.Join(", ", folders)}");

        string ours = RuntimeInformation.ProcessArchitecture == Architecture.X64 ? "x64" : "Arm64";
        string theirs = ProcessorOf(path);
        if (theirs != ours)
        {
            throw new TaktInstallationException(
                $"{path} is {theirs} code, but this process is {ours}");
        }
        return path;
    }

    private static string Platform()
    {
        if (!Environment.Is64BitProcess)
        {
            throw new TaktInstallationException(
                "takt needs a 64-bit process, and this one is 32-bit: "
                + "build for x64, or turn off \"Prefer 32-bit\"");
        }
        bool isLinux = RuntimeInformation.IsOSPlatform(OSPlatform.Linux);
        return RuntimeInformation.ProcessArchitecture switch
        {
            Architecture.X64 when IsWindows => "win-x64",
            Architecture.X64 when isLinux => "linux-x64",
            Architecture.Arm64 when isLinux => "linux-arm64",
            var other => throw new TaktInstallationException(
                $"takt has no build for {RuntimeInformation.OSDescription} on {other}"),
        };
    }

    /// <summary>Never the current folder or PATH, where anyone's file might be.</summary>
    private static IEnumerable<string> Folders(string platform)
    {
        AppDomain domain = AppDomain.CurrentDomain;
        string assembly = typeof(NativeFiles).Assembly.Location;
        string?[] roots =
        [
            assembly.Length > 0 ? Path.GetDirectoryName(assembly) : null,
            domain.BaseDirectory,
            domain.RelativeSearchPath,
        ];
        foreach (string? root in roots.Where(root => !string.IsNullOrEmpty(root)))
        {
            yield return Path.Combine(root!, "runtimes", platform, "native");
            yield return root!;
        }

        // Where .NET has resolved packages' native files to, or unpacked a single-file program's.
        string resolved = domain.GetData("NATIVE_DLL_SEARCH_DIRECTORIES") as string ?? "";
        foreach (string folder in resolved.Split(Path.PathSeparator).Where(each => each.Length > 0))
            yield return folder;
    }

    /// <summary>By the machine field of an ELF or PE header.</summary>
    private static string ProcessorOf(string path)
    {
        const int ElfMachineOffset = 18;
        const int PeHeaderOffset = 60;
        try
        {
            using var file = new BinaryReader(File.OpenRead(path));
            if (file.ReadUInt16() != (IsWindows ? 0x5A4D : 0x457F))
                throw new TaktInstallationException($"{path} is not code for this system");
            file.BaseStream.Position = IsWindows ? PeHeaderOffset : ElfMachineOffset;
            if (IsWindows)
                file.BaseStream.Position = file.ReadUInt32() + 4L;
            return file.ReadUInt16() switch
            {
                0x3E or 0x8664 => "x64",
                0xB7 or 0xAA64 => "Arm64",
                0x03 or 0x014C => "32-bit x86",
                0x28 or 0x01C4 => "32-bit Arm",
                _ => "another processor's",
            };
        }
        catch (Exception cause) when (cause is IOException or UnauthorizedAccessException)
        {
            throw new TaktInstallationException($"{path} cannot be read: {cause.Message}", cause);
        }
    }
}
