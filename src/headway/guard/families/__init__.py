"""The rules, one family a file, and the programs that each family looks at.

A family has `check(command, site)`, or `check_file(...)` for files however they are reached. Both yield denials.
"""

from headway.guard.names import words

# Not a program: the name under which a function that forks itself is reported.
FORK_BOMB = "fork bomb:"

SQL_CLIENTS = words(
    "psql pgcli mysql mycli mariadb sqlite3 sqlite litecli duckdb sqlcmd sqlplus cqlsh clickhouse clickhouse-client "
    "cockroach snowsql usql trino bq turso wrangler"
)
DATABASE_PROGRAMS = SQL_CLIENTS | words(
    "dropdb pg_dropcluster pg_restore mysqladmin mongo mongosh mongorestore redis-cli valkey-cli keydb-cli etcdctl "
    "cypher-shell influx prisma drizzle-kit sequelize sequelize-cli typeorm knex mikro-orm rails rake artisan console "
    "symfony manage.py django-admin django alembic flask mix dotnet dotnet-ef flyway liquibase mvn mvnw gradle "
    "gradlew supabase diesel sqlx dbmate goose migrate atlas wp drush npm yarn pnpm bun curl"
)
_PROGRAMS = {
    "privilege": "sudo sudoedit su doas pkexec runuser run0 gksudo visudo usermod gpasswd adduser passwd chpasswd "
    "chmod setcap",
    "permissions": "chmod chown chgrp setfacl mkdir install",
    "git_discard": "git git-filter-repo patch",
    "git_remote": "git gh glab hub curl",
    "system": "mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard badblocks fdisk sfdisk cfdisk gdisk sgdisk "
    "parted cryptsetup hdparm nvme mdadm diskutil lvremove vgremove pvremove pvcreate zpool zfs shutdown reboot halt "
    "poweroff init telinit systemctl kill pkill killall killall5 crontab userdel deluser iptables nft",
    "databases": " ".join(DATABASE_PROGRAMS),
    "cloud": "terraform tofu terragrunt pulumi cdk cdktf sam serverless sls sst amplify copilot eb aws gcloud gsutil "
    "bq az azd doctl hcloud linode-cli oci openstack scw eksctl kops heroku fly flyctl vercel netlify railway firebase "
    "wrangler supabase neonctl pscale turso s3cmd rclone mc npm vault kafka-topics kafka-topics.sh",
    "containers": "docker docker-compose podman podman-compose nerdctl kubectl oc k helm helmfile",
    "self_protection": "headway agent-headway pip pipx uv pkill killall chmod chown chattr",
}
FAMILY_OF: dict[str, tuple[str, ...]] = {FORK_BOMB: ("system",)}
for _family, _programs in _PROGRAMS.items():
    for _program in _programs.split():
        FAMILY_OF[_program] = (*FAMILY_OF.get(_program, ()), _family)

FAMILIES = (*_PROGRAMS, "removal", "protected", "secret_reads", "patterns", "catastrophes")
GIT_VALUED = "-C -c --git-dir --work-tree --namespace"
# So common that they are passed without loading the rules for git.
GIT_QUERIES = words("status diff log show grep blame ls-files rev-parse")
# What these protect outlives a container.
REACH_OUT_OF_CONTAINERS = ("databases", "cloud", "git_remote")
