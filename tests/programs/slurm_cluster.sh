#!/bin/sh
# usage: slurm_cluster.sh DIRECTORY CONTROLLER_PORT NODE_PORT [FREEZER]
# A Slurm of one node on loopback, until standard input ends. It must be the first process of its
# own PID, mount and host name namespaces, so that the kernel ends every daemon and job with it.
# With a cgroup of the freezer controller, Slurm tracks processes there, and otherwise by their parents.
set -eu
cd "$1"
hostname localhost
# An MPI that is killed leaves files there.
mount -t tmpfs none /dev/shm
mkdir -p state spool cgroup/freezer
tracking=linuxproc
if [ $# -gt 3 ]; then
    tracking=cgroup
    mount --bind "$4" cgroup/freezer
fi
printf 'CgroupPlugin=cgroup/v1\nCgroupMountpoint=%s/cgroup\n' "$1" >cgroup.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$2
SlurmdPort=$3
# Ranks know their job by its number, which must differ from those of other tests.
FirstJobId=${2}00
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$1/munge.socket
StateSaveLocation=$1/state
SlurmdSpoolDir=$1/spool
SlurmctldPidFile=$1/slurmctld.pid
SlurmdPidFile=$1/slurmd.pid
TmpFS=$1
MailProg=/bin/true
ProctrackType=proctrack/$tracking
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=first Nodes=ALL Default=YES
PartitionName=second Nodes=ALL
END
export SLURM_CONF="$1/slurm.conf"
mungekey --create --keyfile=munge.key
munged --force --socket="$1/munge.socket" --key-file="$1/munge.key" --log-file="$1/munge.log" \
    --pid-file="$1/munge.pid" --seed-file="$1/munge.seed"
slurmctld -D &
slurmd -D &
read -r _ || true
