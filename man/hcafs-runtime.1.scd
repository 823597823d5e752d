hcafs-runtime(1)

# NAME

hcafs-runtime - give containers simulated RDMA adapters

# SYNOPSIS

*docker run --runtime hcafs* _IMAGE_ _COMMAND_...++
*podman --runtime /usr/bin/hcafs-runtime run* _IMAGE_ _COMMAND_...++
*hcafs-runtime* [*--wrap* _PROGRAM_] _ARGUMENTS_...

# DESCRIPTION

An OCI runtime that wraps *runc*(8) or *crun*(1), and takes their arguments. Each
container gets the host that is mounted at /run/hcafs/_NAME_, as under *hcafs run*,
and needs no capability. It is *hcafs*(1) under another name, such as a link's.

*create*, *run*
	Edit the bundle's config.json. They add two createRuntime hooks: one checks
	the image, and one runs *hcafs attach*. They bind this program, read-only, at
	/dev/.hcafs-program, or at /.hcafs-program if /dev is not the container's own
	tmpfs. They put *hcafs exec* before the command, which keeps its pid. A bundle
	can be used again.

*exec*
	Puts *hcafs exec* before the command. A *--process* file is not changed.

All other commands pass through. crun's *--config* is refused.

The program runs inside the container, so use the static one. A dynamically linked
one works only in images that have its libraries at the same paths.

# OPTIONS

*--wrap* _PROGRAM_
	The real runtime, by name or absolute path. The default is runc, or else
	crun, from $PATH or the system's folders. Give it on every call.

# ANNOTATIONS

Where an annotation is missing, the variable beside it is read from the
container's environment, which includes the image's.

*hcafs.dev/host*, *HCAFS_HOST*
	_NAME_, by default host. It is made of letters, digits, -, \_ and dots, and
	does not start with a dot.

*hcafs.dev/view*, *HCAFS_VIEW*
	host, the default, or container. See _VIEW_ in *hcafs*(1).

# EXIT STATUS

That of the real runtime, or 1 with the reason on standard error and in the *--log*
file. No container is created if the bundle or an annotation is bad, the daemon is
missing or dead, or the image lacks the command. *exec* of a command that is not found
gives 127.

# SEE ALSO

*hcafs*(1), and /usr/share/doc/hcafs/docs/containers.md.
