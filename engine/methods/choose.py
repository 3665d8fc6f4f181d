"""The method that a job names. Each is imported only when used, as torch takes seconds to load."""

from mvoc.engine.methods.method import Method, Workspace


def choose_method(workspace: Workspace) -> Method:
    match workspace.job.settings.method:
        case "paste":
            from mvoc.engine.methods.paste import Paste

            return Paste()
        case "poisson":
            from mvoc.engine.methods.poisson import Poisson

            return Poisson(workspace)
        case "fit":
            from mvoc.engine.methods.fit.method import FitMethod

            return FitMethod(workspace)
        case "diffusion":
            from mvoc.engine.methods.diffusion.method import Diffusion

            return Diffusion(workspace)
