# Runs fleet.toml's plan on a real Slurm with two fake nodes, and prints the jobs' output.
# It has no authentication, so it must run in network and process namespaces of its own.
set -euo pipefail
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
export SLURM_CONF=$PWD/slurm.conf
mkdir state
tr ' ' '\n' >slurm.conf <<CONF
ClusterName=t SlurmctldHost=localhost(127.0.0.1) SlurmctldPort=16817 SlurmUser=root AuthType=auth/none
CredType=cred/none CommunicationParameters=NoCtldInAddrAny,NoInAddrAny ProctrackType=proctrack/pgid
TaskPlugin=task/none MpiDefault=none SelectType=select/cons_tres SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0 GresTypes=gpu ReturnToService=2
MailProg=/bin/true StateSaveLocation=$PWD/state SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/ctld.pid SlurmdPidFile=$PWD/%n.pid
CONF
port=16820
for node in h100:2xH100 l4:4xL4; do
  name=${node%:*} machine=${node#*:}
  last=$((${machine%x*} - 1))
  for at in $(seq 0 $last); do ln -s /dev/null "$name-$at"; done
  hwpolicy export slurm --machine "$machine" --node "$name" --files "$PWD/$name-[0-$last]" >lines
  echo "$(sed -n 2p lines) NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((++port)) CPUs=2" >>slurm.conf
  sed -n 4p lines >>gres.conf
done
echo "PartitionName=p Nodes=ALL Default=YES State=UP" >>slurm.conf

slurmctld -D -c &>ctld.log &
for name in h100 l4; do slurmd -D -N $name &>$name.log & done
timeout 30 sh -c 'until [ "$(sinfo -hN -t idle | wc -l)" = 2 ]; do sleep 0.3; done'
hwpolicy fleet plan fleet.toml --format slurm >/dev/null
for script in hwpolicy-plan/*.sbatch; do timeout 60 sbatch --quiet --wait "$script"; done
cat slurm-*.out
