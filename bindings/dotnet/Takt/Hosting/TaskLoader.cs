using Takt.Native;

namespace Takt.Hosting;

/// <summary>Loads a task, and keeps its model, to give it that again in a new worker.</summary>
internal sealed class TaskLoader : IDisposable
{
    private readonly Host host;
    private readonly string path;
    private readonly TaskOptions options;

    /// <summary>Under the resource's gate.</summary>
    private Resource.Loan? model;

    public TaskLoader(Host host, Session session, string path, TaskOptions options)
    {
        this.host = host;
        this.path = path;
        this.options = options;
        string?[] sources = [options.Json == null ? path : null, options.Classifier];
        Resource = new Resource(host, path, Open(session), Open, sources);
    }

    public Resource Resource { get; }

    /// <summary>Of the last load.</summary>
    public TaskInfo Info { get; private set; } = null!;

    public void SetModel(Session session, Resource? next)
    {
        Resource.Loan? other = next?.Lend();
        lock (Resource.Gate)
        {
            // First, so that a model that cannot be loaded again can still be replaced.
            (model, other) = (other, model);
            try
            {
                GiveModel(session, Resource.In(session));
            }
            catch
            {
                (model, other) = (other, model);
                throw;
            }
            finally
            {
                other?.Dispose();
            }
        }
    }

    public void Dispose()
    {
        Resource.Dispose();
        lock (Resource.Gate)
            model?.Dispose();
    }

    private NativeHandle Open(Session session)
    {
        NativeHandle task = LoadFile(session);
        try
        {
            Info = TaskInfo.Read(task);
            if (model != null)
                GiveModel(session, task);
            return task;
        }
        catch
        {
            task.Dispose();
            throw;
        }
    }

    private NativeHandle LoadFile(Session session)
    {
        using var call = Call.On(session.Runtime);
        call.PassString(path);
        options.PassTo(call);
        return host.Create(call, Functions.TaskLoad, Functions.TaskFree);
    }

    private void GiveModel(Session session, NativeHandle task)
    {
        using var call = Call.On(task);
        if (model == null)
            call.Pass(IntPtr.Zero);
        else
            call.Pass(model.In(session));
        call.Check(Functions.TaskSetModel);
    }
}
