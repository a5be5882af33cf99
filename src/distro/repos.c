#include "distro/repos.h"

#include "distro/shared_repos.h"

int repos_open(struct repos *repos, const struct index_client *client, const struct target *target)
{
    if (client->shared && shared_repos_serve(target)) {
        *repos = (struct repos){0};
        TRY(shared_repos_lend(client->shared, target, repos));
        repos->client = client;
        return 0;
    }
    *repos = (struct repos){.distro = target->os->distro, .client = client, .target = *target};
    if (!repos->distro->open)
        return fail(STATUS_TARGET, "%s", target->os->no_headers);
    TRY(repos->distro->open(repos));
    kernel_offers_sort(&repos->offers);
    return 0;
}

void repos_close(struct repos *repos)
{
    if (repos->distro && repos->distro->close && !repos->closures)
        repos->distro->close(repos);
    repos->distro = NULL;
}
